// Package controlplane runs a real Kubernetes control plane for one test. It
// listens on loopback only, and has no kubelet.
//
// The package hands out a kubeconfig and no client, so that the root module need
// not depend on client-go.
package controlplane

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Waits end as soon as their condition holds, so patience only bounds a failure.
const patience, poll = 3 * time.Minute, 20 * time.Millisecond

// A ControlPlane is an etcd and a kube-apiserver, and whatever else is started
// beside them. All of it stops when the test ends. Use Start to get one.
type ControlPlane struct {
	// Kubeconfig is the path of a file that makes its reader an administrator.
	Kubeconfig string
	// Context ends early, with the cause, if one of the programs exits.
	Context context.Context

	t    testing.TB
	fail context.CancelCauseFunc
}

// Start runs etcd and the API server with some more flags, and waits until they
// are ready. It skips the test if the programs are not on PATH.
func Start(t testing.TB, serverFlags ...string) *ControlPlane {
	for _, program := range []string{"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not on PATH; .ci/tools installs it and prints its directory", program)
		}
	}
	p := &ControlPlane{t: t}
	p.Context, p.fail = context.WithCancelCause(t.Context())

	ports := freePorts(t, 3)
	etcd, peer, server := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1], "https://127.0.0.1:"+ports[2]
	p.run("etcd", "--data-dir="+t.TempDir(), "--initial-cluster=default="+peer, "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer)

	certificate, keyFile := p.selfSign()
	certificateFile, token := p.write(string(certificate)), rand.Text()
	p.run("kube-apiserver", append([]string{"--etcd-servers=" + etcd,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + ports[2],
		"--tls-cert-file=" + certificateFile, "--tls-private-key-file=" + keyFile,
		"--token-auth-file=" + p.write(token+",admin,admin,system:masters\n"), "--anonymous-auth=false",
		"--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
		"--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24",
		// No kubelet makes nodes ready, no controller makes service accounts, and
		// a loopback address cannot be an endpoint.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition", "--endpoint-reconciler-type=none",
	}, serverFlags...)...)

	p.Kubeconfig = p.write(fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]`, server, certificateFile, token))
	p.awaitServer(server, token, certificate)
	return p
}

// StartScheduler runs kube-scheduler with the default profile, on every node. It
// returns a function that stops it early.
func (p *ControlPlane) StartScheduler() (stop func()) {
	return p.run("kube-scheduler", "--secure-port=0", "--config="+p.write(fmt.Sprintf(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 1000, burst: 1000}
leaderElection: {leaderElect: false}
percentageOfNodesToScore: 100
podMaxBackoffSeconds: 1`, p.Kubeconfig)),
		// The scheduler misses some events that would help a pod, and tries it
		// again only after this long.
		"--pod-max-in-unschedulable-pods-duration=1s")
}

// StartControllers runs the controllers of workloads, budgets, quotas and claims.
// The node lifecycle controller is off, since it would find every node dead.
func (p *ControlPlane) StartControllers() {
	controllers := []string{
		"daemonset", "deployment", "job", "cronjob", "replicaset", "replicationcontroller", "statefulset",
		"disruption", "resourcequota", "pod-garbage-collector",
		"ephemeral-volume", "persistentvolume-binder", "persistentvolumeclaim-protection",
	}
	p.run("kube-controller-manager", "--kubeconfig="+p.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=1000", "--kube-api-burst=1000", "--pvclaimbinder-sync-period=2s",
		"--flex-volume-plugin-dir="+p.t.TempDir(),
		"--controllers="+strings.Join(controllers, "-controller,")+"-controller")
}

// Await fails the test unless done comes true.
func (p *ControlPlane) Await(what string, done func() bool) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.Context, patience)
	defer cancel()
	for !done() {
		require.NoError(p.t, context.Cause(ctx), "waiting until %s", what)
		time.Sleep(poll)
	}
}

func (p *ControlPlane) awaitServer(server, token string, certificate []byte) {
	roots := x509.NewCertPool()
	require.True(p.t, roots.AppendCertsFromPEM(certificate))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, Timeout: patience}
	defer client.CloseIdleConnections()
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		request, err := http.NewRequestWithContext(p.Context, http.MethodGet, server+path, nil)
		require.NoError(p.t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		p.Await("the API server serves "+path, func() bool {
			response, err := client.Do(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
}

// run starts a program, and prints the end of its log if the test fails.
func (p *ControlPlane) run(program string, args ...string) (stop func()) {
	var log strings.Builder // read only after Wait, which ends the writing
	cmd := exec.Command(program, args...)
	cmd.Env = []string{} // so that no variable leads it to another cluster
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.t.TempDir(), &log, &log
	require.NoError(p.t, cmd.Start())
	var stopped atomic.Bool
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		if err := cmd.Wait(); !stopped.Load() {
			p.fail(fmt.Errorf("%s exited: %w", program, err))
		}
	}()
	stop = func() {
		stopped.Store(true)
		_ = cmd.Process.Kill() // fails only if it has exited
		<-exited
	}
	p.t.Cleanup(func() {
		if stop(); p.t.Failed() {
			lines := strings.Split(log.String(), "\n")
			p.t.Logf("the log of %s ends:\n%s", program, strings.Join(lines[max(0, len(lines)-10):], "\n"))
		}
	})
	return stop
}

// selfSign returns a certificate for the loopback address, and the file of its key.
func (p *ControlPlane) selfSign() (certificate []byte, keyFile string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(p.t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(p.t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		p.write(string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
}

func (p *ControlPlane) write(content string) (path string) {
	path = filepath.Join(p.t.TempDir(), "file")
	require.NoError(p.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func freePorts(t testing.TB, n int) []string {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer func() { require.NoError(t, listener.Close()) }() // held until all are chosen, so that they differ
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

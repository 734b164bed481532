package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
)

// A controlPlane is an etcd, a kube-apiserver and a kube-scheduler that listen
// on loopback only, and last as long as one test.
type controlPlane struct {
	t          *testing.T
	ctx        context.Context // ends early if a program exits
	fail       context.CancelCauseFunc
	kubeconfig string
	client     *kubernetes.Clientset
}

func startControlPlane(t *testing.T) *controlPlane {
	for _, program := range []string{"etcd", "kube-apiserver", "kube-scheduler"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not on PATH; `.ci/run controller` installs it and runs this test", program)
		}
	}
	p := &controlPlane{t: t}
	p.ctx, p.fail = context.WithCancelCause(t.Context())

	ports := freePorts(t, 3)
	etcd, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	p.start("etcd", "--data-dir="+t.TempDir(), "--initial-cluster=default="+peer, "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer)

	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	keyFile, token := writeFile(t, string(key)), rand.Text()
	p.start("kube-apiserver", "--etcd-servers="+etcd,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+ports[2],
		"--tls-cert-file="+writeFile(t, string(certificate)), "--tls-private-key-file="+keyFile,
		"--token-auth-file="+writeFile(t, token+",admin,admin,system:masters\n"), "--anonymous-auth=false",
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile,
		"--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24",
		// No kubelet makes nodes ready, no controller makes service accounts, and
		// a loopback address cannot be an endpoint.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition", "--endpoint-reconciler-type=none")

	p.kubeconfig = writeFile(t, fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%s", certificate-authority-data: %q}}]
users: [{name: test, user: {token: %q}}]`, ports[2], base64.StdEncoding.EncodeToString(certificate), token))
	config, err := clientcmd.BuildConfigFromFlags("", p.kubeconfig)
	require.NoError(t, err)
	config.QPS, config.Timeout = -1, patience
	p.client, err = kubernetes.NewForConfig(config)
	require.NoError(t, err)
	p.await("the API server is ready", func() bool {
		_, err := p.client.CoreV1().Namespaces().Get(p.ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		return err == nil && p.client.RESTClient().Get().AbsPath("/readyz").Do(p.ctx).Error() == nil
	})

	p.start("kube-scheduler", "--secure-port=0", "--config="+writeFile(t, fmt.Sprintf(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q}
leaderElection: {leaderElect: false}
podMaxBackoffSeconds: 1`, p.kubeconfig)))
	return p
}

func (p *controlPlane) start(program string, args ...string) {
	var log output
	cmd := exec.Command(program, args...)
	cmd.Env = []string{} // so that no variable leads it to another cluster
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.t.TempDir(), &log, &log
	require.NoError(p.t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		err := cmd.Wait()
		p.fail(fmt.Errorf("%s exited: %w", program, err))
	}()
	p.t.Cleanup(func() {
		_ = cmd.Process.Kill() // fails only if it has exited
		<-exited
		if p.t.Failed() {
			lines := strings.Split(log.String(), "\n")
			p.t.Logf("the log of %s ends:\n%s", program, strings.Join(lines[max(0, len(lines)-20):], "\n"))
		}
	})
}

func (p *controlPlane) await(what string, done func() bool) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	for !done() {
		require.NoError(p.t, context.Cause(ctx), "waiting until %s", what)
		time.Sleep(poll)
	}
}

func freePorts(t *testing.T, n int) []string {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer func() { require.NoError(t, listener.Close()) }() // held until all are chosen, so that they differ
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

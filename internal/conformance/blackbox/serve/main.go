// Serve answers each cycle.Request on its standard input with a cycle.Response,
// as JSON. It is a program of its own because one binary can hold only one
// release of Kubernetes.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/podfit/podfit/internal/conformance/blackbox"
	"github.com/podfit/podfit/internal/testing/cycle"
)

func main() {
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); in.More(); {
		var request cycle.Request
		if err := in.Decode(&request); err != nil {
			log.Fatal(err)
		}
		response, err := blackbox.Run(request)
		if err == nil {
			err = out.Encode(response)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

// Package cli is the commands, written once: their questions, flags, input and
// output. examples/explain and examples/whatif run them on files, and
// cmd/kubectl-podfit on a live cluster too.
//
// To add a what-if question, add a row to [Questions], and any flag that it
// needs to [Options].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/text"
)

// The exit codes.
const (
	Answered = 0
	No       = 1 // only with -fail
	BadInput = 2
)

// A Command is one run of a program. It comes from New, and is for one goroutine.
type Command struct {
	Options
	// Live is read when the files hold no nodes. Without it, no files mean a sample.
	Live Server
	// With are options that every Cluster gets.
	With []fit.Option

	name     string
	out      *printer
	stdin    io.Reader
	stderr   io.Writer
	progress progress
}

// New returns a Command whose messages begin with name.
func New(name string, stdin io.Reader, stdout, stderr io.Writer) *Command {
	c := &Command{name: name, out: newPrinter(stdout), stdin: stdin, stderr: stderr}
	c.out.colour = isDevice(stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	if isDevice(stderr) {
		c.progress.w = stderr
	}
	return c
}

// A Question is something that the commands can be asked. It is a plain value.
type Question struct {
	Name, Args, Summary string
	Flags               string // the names of those that it takes beside the common ones

	least, most int // arguments; a negative most has no limit
	// answer reports whether all is well, which is what -fail asks.
	answer func(s *inquiry, args []string) (ok bool, err error)
}

// Ask reads the input, and prints the answer. It reports whether all is well.
func (c *Command) Ask(ctx context.Context, q Question, args []string) (ok bool, err error) {
	if n := len(args); n < q.least || q.most >= 0 && n > q.most {
		return false, fmt.Errorf("%s: wrong number of arguments (see -h)", q.Name)
	}
	if err := c.check(); err != nil {
		return false, err
	}
	s := &inquiry{Command: c, ctx: ctx, args: args, hosts: map[string]bool{}}
	if q.Name != Explain.Name && q.Name != Dump.Name { // which pick their own objects out of the input
		if err := s.load(s.keep); err != nil {
			return false, err
		}
	}
	return q.answer(s, args)
}

// Exit ends the output, prints any error, and returns the exit code.
func (c *Command) Exit(ok bool, err error) int {
	switch err = errors.Join(err, c.out.flush()); {
	case err != nil:
		c.Note("%v", err)
		return BadInput
	case c.Fail && !ok:
		return No
	}
	return Answered
}

// Note prints one line on standard error.
func (c *Command) Note(format string, args ...any) {
	c.progress.clear()
	message := strings.TrimSpace(fmt.Sprintf(format, args...))
	_, _ = fmt.Fprintf(c.stderr, "%s: %s\n", c.name, text.Escape(message)) // there is nowhere else to complain
}

// Package cli is what the example commands share: flags, input and safe output.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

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
	Flags *flag.FlagSet
	Out   *Printer
	Files []string // of -f

	usage  string
	fail   bool
	stdin  io.Reader
	stderr io.Writer
}

// New returns a Command that has the flags -f and -fail, the latter with the given help.
func New(name, usage, failure string, stdin io.Reader, stdout, stderr io.Writer) *Command {
	c := &Command{Flags: flag.NewFlagSet(name, flag.ContinueOnError), Out: newPrinter(stdout), usage: usage, stdin: stdin, stderr: stderr}
	c.Flags.SetOutput(io.Discard) // its messages quote arguments unescaped
	c.Flags.BoolVar(&c.fail, "fail", false, "exit with 1 if "+failure)
	c.Flags.Func("f", "read a `file` or directory of YAML or JSON, or - for standard input; may be repeated", func(path string) error {
		c.Files = append(c.Files, path)
		return nil
	})
	return c
}

// Run parses the flags, wherever they stand, calls answer with the other
// arguments, and returns the exit code.
func (c *Command) Run(args []string, answer func(args []string) (ok bool, err error)) int {
	ok := true
	rest, err := c.parse(args)
	if errors.Is(err, flag.ErrHelp) {
		err = nil
		c.Flags.SetOutput(c.Out.w)
		_, _ = io.WriteString(c.Out.w, c.usage+"\nFlags:\n") // Flush reports it
		c.Flags.PrintDefaults()
	} else if err == nil {
		ok, err = answer(rest)
	}
	switch err = errors.Join(err, c.Out.flush()); {
	case err != nil:
		c.Note("%v", err)
		return BadInput
	case c.fail && !ok:
		return No
	}
	return Answered
}

func (c *Command) parse(args []string) (rest []string, err error) {
	for {
		if err := c.Flags.Parse(args); err != nil {
			return nil, fmt.Errorf("%w (see -h)", err)
		}
		if c.Flags.NArg() == 0 {
			return rest, nil
		}
		rest, args = append(rest, c.Flags.Arg(0)), c.Flags.Args()[1:]
	}
}

// Note prints one line on standard error.
func (c *Command) Note(format string, args ...any) {
	message := strings.TrimSpace(fmt.Sprintf(format, args...))
	_, _ = fmt.Fprintf(c.stderr, "%s: %s\n", c.Flags.Name(), text.Escape(message)) // there is nowhere else to complain
}

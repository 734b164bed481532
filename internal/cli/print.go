package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/text"
)

// A printer escapes control characters in all that it prints. A write error is
// reported when the Command ends. It is for one goroutine.
type printer struct {
	w      *bufio.Writer
	blocks int
	colour bool
}

func newPrinter(w io.Writer) *printer { return &printer{w: bufio.NewWriter(w)} }

func (p *printer) flush() error { return p.w.Flush() }

// block sets what follows apart from what came before.
func (p *printer) block() {
	if p.blocks++; p.blocks > 1 {
		p.line("")
	}
}

// line prints one line.
func (p *printer) line(format string, args ...any) {
	_, _ = p.w.WriteString(text.Escape(fmt.Sprintf(format, args...)) + "\n")
}

// The ANSI styles of first lines, by verdict.
var styles = map[string]string{fits: "1;32", preempts: "1;33", unchecked: "1;33", pending: "1;31"}

// headline prints the first line of an answer, on a terminal in the colour of its verdict.
func (p *printer) headline(verdict, format string, args ...any) {
	if !p.colour {
		p.line(format, args...)
		return
	}
	_, _ = fmt.Fprintf(p.w, "\x1b[%sm%s\x1b[0m\n", styles[verdict], text.Escape(fmt.Sprintf(format, args...)))
}

// more says how many rows were left out, if any.
func (p *printer) more(n int) {
	if n > 0 {
		p.line("  and %d more, which --all lists", n)
	}
}

// table prints indented, aligned rows.
func (p *printer) table(indent string, rows [][]string) {
	w := tabwriter.NewWriter(p.w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i := range row {
			cells[i] = text.Escape(row[i])
		}
		_, _ = fmt.Fprintln(w, indent+strings.Join(cells, "\t"))
	}
	_ = w.Flush()
}

// details prints what follows the summary of an explanation, and then the
// scheduler's message if it has one.
func (p *printer) details(indent string, e *fit.Explanation) {
	_, rest, _ := strings.Cut(e.String(), "\n")
	for line := range strings.Lines(rest) {
		p.line("%s%s", indent, strings.TrimSuffix(line, "\n"))
	}
	if message := e.Message(); message != "" {
		p.line("%s  Scheduler: %s", indent, message)
	}
}

// json prints a value on one line, with the unprintable characters that JSON
// allows escaped too.
func (p *printer) json(value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	for _, r := range string(encoded) {
		if strconv.IsPrint(r) {
			_, _ = p.w.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			_, _ = fmt.Fprintf(p.w, `\u%04x`, unit)
		}
	}
	return p.w.WriteByte('\n')
}

// sure returns the first wording if no rule went unchecked, and else the second.
func sure(unchecked fit.Rules, certain, unsure string) string {
	if unchecked != 0 {
		return unsure
	}
	return certain
}

// unchecked warns of rules that were not evaluated, if there are any.
func (p *printer) unchecked(rules fit.Rules) {
	if rules != 0 {
		p.line("  Not checked, so the scheduler may yet refuse a node: %s", rules)
	}
}

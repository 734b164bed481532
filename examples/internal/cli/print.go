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
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/text"
)

// A Printer escapes control characters in all that it prints. A write error is
// reported when the Command ends. It is for one goroutine.
type Printer struct {
	w      *bufio.Writer
	blocks int
}

func newPrinter(w io.Writer) *Printer { return &Printer{w: bufio.NewWriter(w)} }

func (p *Printer) flush() error { return p.w.Flush() }

// Block sets what follows apart from what came before.
func (p *Printer) Block() {
	if p.blocks++; p.blocks > 1 {
		p.Line("")
	}
}

// Line prints one line.
func (p *Printer) Line(format string, args ...any) {
	_, _ = p.w.WriteString(text.Escape(fmt.Sprintf(format, args...)) + "\n")
}

// Table prints indented, aligned rows.
func (p *Printer) Table(indent string, rows [][]string) {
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

// Explanation prints an explanation, and then the scheduler's message if it has one.
func (p *Printer) Explanation(indent string, e *fit.Explanation) {
	for line := range strings.Lines(e.String()) {
		p.Line("%s%s", indent, strings.TrimSuffix(line, "\n"))
	}
	if message := e.Message(); message != "" {
		p.Line("%s  Scheduler: %s", indent, message)
	}
}

// JSON prints a value on one line, with the unprintable characters that JSON
// allows escaped too.
func (p *Printer) JSON(value any) error {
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

// Sure returns the first wording if no rule went unchecked, and else the second.
func Sure(unchecked fit.Rules, sure, unsure string) string {
	if unchecked != 0 {
		return unsure
	}
	return sure
}

// Unchecked warns of rules that were not evaluated, if there are any.
func (p *Printer) Unchecked(rules fit.Rules) {
	if rules != 0 {
		p.Line("  Not checked, so the scheduler may yet refuse a node: %s", rules)
	}
}

// Stuck explains the first pod of a plan that found no node, if there is one.
func (p *Printer) Stuck(plan whatif.Plan) {
	if plan.Why == nil {
		return
	}
	p.Line("  The first that is left pending:")
	p.Explanation("    ", plan.Why)
}

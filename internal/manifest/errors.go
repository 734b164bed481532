package manifest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/podfit/podfit/internal/text"
)

// A fileError is any error that leaves the package.
type fileError struct {
	name string
	err  error
}

func (e *fileError) Unwrap() error { return e.err }

// Error escapes control characters, since names and messages quote the input.
func (e *fileError) Error() string {
	place := e.name
	if at := (*lineError)(nil); errors.As(e.err, &at) {
		place += ":" + strconv.Itoa(at.line)
	}
	return text.Escape(place + ": " + e.err.Error())
}

// A lineError has a line, which the fileError around it prints.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Unwrap() error { return e.err }
func (e *lineError) Error() string { return e.err.Error() }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line: line, err: fmt.Errorf(format, args...)}
}

// excerpt shortens input that a message quotes.
func excerpt(text []byte) string {
	const most = 60
	if len(text) > most {
		return strings.ToValidUTF8(string(text[:most]), "") + "..."
	}
	return string(text)
}

package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"strings"
)

// An item is an object, or what stands in the place of one.
type item struct {
	json             []byte // with the items of a list left out
	kind, apiVersion string
	line             int
	index, size      int // its place in a list, from 1; the length of json while that is held
	decoded
}

// A splitter opens the lists in one JSON value, so that none is in memory whole.
type splitter struct {
	*jsontext.Decoder
	in   *bufio.Reader
	out  *pipeline
	line int
	lent int // bytes that the decoder has been given, and that are still in in
	size int // bytes since the start of the last item
}

// readJSON takes one value from in, and returns the line on which it ends.
func readJSON(in *bufio.Reader, line int, out *pipeline) (int, error) {
	s := &splitter{in: in, out: out, line: line}
	s.Decoder = jsontext.NewDecoder(s, jsontext.AllowDuplicateNames(true)) // decode looks for those
	var err error
	if top := (&list{owner: &item{kind: "List", apiVersion: "v1"}}); s.PeekKind() == '[' {
		err = s.items(top)
	} else {
		err = s.item(top, 0)
	}
	if e := (*jsontext.SyntacticError)(nil); errors.As(err, &e) {
		s.take(s.lent - len(s.UnreadBuffer()) + int(e.ByteOffset-s.InputOffset()))
		if errors.Is(e.Err, io.ErrUnexpectedEOF) {
			e.Err = errors.New("the input ends inside a value")
		}
		return 0, errorAt(s.line, "%w JSON: %w", errSyntax, e.Err)
	}
	s.catchUp()
	return s.line, err
}

// Read lends bytes to the decoder, which reads ahead of the value that it is in.
func (s *splitter) Read(p []byte) (int, error) {
	if s.take(s.lent); s.size > MaxDocument {
		return 0, errorAt(s.line, "a single JSON object may have at most %d MiB", MaxDocument>>20)
	} else if _, err := s.in.Peek(1); err != nil {
		return 0, err
	}
	window, _ := s.in.Peek(s.in.Buffered())
	s.lent = copy(p, window)
	return s.lent, nil
}

func (s *splitter) catchUp() { s.take(s.lent - len(s.UnreadBuffer())) }

func (s *splitter) take(n int) {
	used, _ := s.in.Peek(min(max(n, 0), s.lent)) // lent bytes are buffered, so neither call fails
	s.line, s.lent, s.size = s.line+bytes.Count(used, []byte("\n")), s.lent-len(used), s.size+len(used)
	_, _ = s.in.Discard(len(used))
}

func (s *splitter) items(l *list) error {
	const maxNesting = 32
	if s.StackDepth() > 2*maxNesting {
		return errorAt(s.line, "lists are nested more than %d deep", maxNesting)
	}
	_, err := s.ReadToken()
	for n := 1; err == nil && s.PeekKind() != ']'; n++ {
		err = s.item(l, n)
	}
	if err == nil {
		_, err = s.ReadToken()
	}
	return err
}

func (s *splitter) item(parent *list, index int) (err error) {
	it := &item{index: index}
	own, isObject := list{owner: it}, s.PeekKind() == '{'
	if isObject {
		_, err = s.ReadToken()
	} else if it.json, err = s.ReadValue(); err == nil {
		it.json = bytes.Clone(it.json)
	}
	if err != nil {
		return err
	}
	s.catchUp()
	if it.line, s.size = s.line, 0; isObject {
		if err := s.members(&own); err != nil {
			return err
		}
	}
	if err := parent.add(it, s.out); err != nil {
		return err
	}
	return own.release(s.out)
}

// members copies the object that owns l, and sends its items on.
func (s *splitter) members(l *list) error {
	text := append(make([]byte, 0, 256), '{')
	for s.PeekKind() != '}' {
		value, err := s.ReadValue()
		if err != nil {
			return err
		}
		name := unquote(value)
		if text = append(append(text, value...), ':'); name == "items" && s.PeekKind() == '[' {
			value, err = []byte("[]"), s.items(l)
		} else {
			value, err = s.ReadValue()
		}
		switch text = append(append(text, value...), ','); {
		case err != nil:
			return err
		case name == "kind":
			l.owner.kind = unquote(value)
		case name == "apiVersion":
			l.owner.apiVersion = unquote(value)
		}
	}
	l.owner.json = append(bytes.TrimSuffix(text, []byte(",")), '}')
	_, err := s.ReadToken()
	return err
}

// unquote returns "" for anything but a string; decoding reports that later.
func unquote(value []byte) (s string) {
	_ = json.Unmarshal(value, &s)
	return s
}

// A list gives its items the type that they lack. With sorted keys its own kind
// comes after them, so they may have to wait. Their text does so compressed,
// since there may be a whole cluster's pods.
type list struct {
	owner   *item
	waiting []*item
	held    bytes.Buffer
	packer  *flate.Writer
}

func (it *item) typed() bool { return it.kind != "" && it.apiVersion != "" }

func (l *list) add(it *item, out *pipeline) error {
	if l.waiting == nil && (it.typed() || l.owner.typed()) {
		return l.send(it, out)
	} else if l.waiting == nil {
		l.packer, _ = flate.NewWriter(&l.held, flate.BestSpeed) // fails only for a bad level
	}
	_, err := l.packer.Write(it.json)
	it.size, it.json, l.waiting = len(it.json), nil, append(l.waiting, it)
	return err
}

// release sends the items that had to wait.
func (l *list) release(out *pipeline) error {
	if l.waiting == nil {
		return nil
	}
	err, held := l.packer.Close(), flate.NewReader(&l.held)
	for i := 0; i < len(l.waiting) && err == nil; i++ {
		it := l.waiting[i]
		it.json, l.waiting[i] = make([]byte, it.size), nil
		if _, err = io.ReadFull(held, it.json); err == nil {
			err = l.send(it, out)
		}
	}
	return err
}

func (l *list) send(it *item, out *pipeline) error {
	if kind, isList := strings.CutSuffix(l.owner.kind, "List"); kind != "" && (isList || l.owner.typed()) {
		it.kind, it.apiVersion = cmp.Or(it.kind, kind), cmp.Or(it.apiVersion, l.owner.apiVersion)
	}
	return out.add(it)
}

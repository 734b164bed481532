package manifest

import (
	"bytes"
	"compress/flate"
	"encoding/gob"
	"encoding/json"
	"strings"
)

// A rawObject is an object, or what stands in the place of one, not yet decoded.
// Its fields are exported for encoding/gob.
type rawObject struct {
	JSON             []byte // with the items of a list left out
	Kind, APIVersion string
	Line             int
	Item             int // its place in a list, from 1; or 0
}

// maxNesting bounds lists inside lists.
const maxNesting = 32

// document reads one value of the input: an object, a list or an array.
func (s *scanner) document(out *pipeline) error {
	c, err := s.next()
	if err != nil {
		return err
	}
	top := &list{out: out, owner: &rawObject{Kind: plainList, APIVersion: "v1"}}
	if c == '[' {
		return s.items(top)
	}
	return s.object(top, 0)
}

func (s *scanner) items(l *list) error {
	if l.depth > maxNesting {
		return errorAt(s.line, "lists are nested more than %d deep", maxNesting)
	}
	n := 0
	return s.elements(']', func() error {
		n++
		return s.object(l, n)
	})
}

// object reads an item of parent. If it has items itself, they are sent on as
// they are read, so that a list is never in memory whole.
func (s *scanner) object(parent *list, item int) error {
	c, err := s.next()
	if err != nil {
		return err
	}
	from := len(s.text)
	o := rawObject{Line: s.line, Item: item}
	own := list{out: parent.out, owner: &o, depth: parent.depth + 1}
	if c == '{' {
		s.text = append(s.text, '{')
		err = s.elements('}', func() error { return s.member(&own) })
		s.text = append(bytes.TrimSuffix(s.text, []byte(",")), '}')
	} else {
		_, err = s.value()
	}
	if err != nil {
		return err
	}
	o.JSON, s.text = bytes.Clone(s.text[from:]), s.text[:from]
	if err := parent.add(o); err != nil {
		return err
	}
	return own.release()
}

// member copies one key and value of the object that owns l.
func (s *scanner) member(l *list) error {
	if c, err := s.next(); err != nil {
		return err
	} else if c != '"' {
		return s.unexpected("a quoted key")
	}
	text, err := s.value()
	if err != nil {
		return err
	}
	key := unquote(text)
	if _, err := s.expect(':', ':'); err != nil {
		return err
	}
	s.text = append(s.text, ':')
	c, err := s.next()
	if err != nil {
		return err
	}
	if key == "items" && c == '[' {
		s.text = append(s.text, "[],"...)
		return s.items(l)
	}
	if text, err = s.value(); err != nil {
		return err
	}
	switch key {
	case "kind":
		l.owner.Kind = unquote(text)
	case "apiVersion":
		l.owner.APIVersion = unquote(text)
	}
	s.text = append(s.text, ',')
	return nil
}

// unquote returns "" for anything but a string; decoding reports that later.
func unquote(text []byte) string {
	if text[0] == '"' && bytes.IndexByte(text, '\\') < 0 {
		return string(text[1 : len(text)-1])
	}
	var s string
	_ = json.Unmarshal(text, &s)
	return s
}

// A list gives its items the type that they lack. With sorted keys its own kind
// comes after them, so they may have to wait; they do so compressed, since
// there may be a whole cluster's pods.
type list struct {
	out   *pipeline
	owner *rawObject
	depth int

	waiting int
	held    *bytes.Buffer
	packer  *flate.Writer
	encoder *gob.Encoder
}

func (o *rawObject) typed() bool {
	return o.Kind != "" && o.APIVersion != ""
}

func (l *list) add(o rawObject) (err error) {
	if l.waiting == 0 {
		if o.typed() || l.owner.typed() {
			return l.send(o)
		}
		l.held = new(bytes.Buffer)
		if l.packer, err = flate.NewWriter(l.held, flate.BestSpeed); err != nil {
			return err
		}
		l.encoder = gob.NewEncoder(l.packer)
	}
	l.waiting++
	return l.encoder.Encode(o)
}

// release sends the items that had to wait.
func (l *list) release() error {
	if l.waiting == 0 {
		return nil
	}
	if err := l.packer.Close(); err != nil {
		return err
	}
	decoder := gob.NewDecoder(flate.NewReader(l.held))
	for range l.waiting {
		var o rawObject
		if err := decoder.Decode(&o); err != nil {
			return err
		}
		if err := l.send(o); err != nil {
			return err
		}
	}
	return nil
}

func (l *list) send(o rawObject) error {
	if l.owner.Kind != plainList {
		if o.Kind == "" {
			o.Kind = strings.TrimSuffix(l.owner.Kind, plainList)
		}
		if o.APIVersion == "" {
			o.APIVersion = l.owner.APIVersion
		}
	}
	return l.out.add(o)
}

package importer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"spanledger/pipeline/otlp"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// firstField is the tag with which a protobuf request, and each resource in it, starts.
	firstField = '\n'

	readBufferBytes = 256 << 10
)

var errFraming = errors.New("not OTLP protobuf from here on")

// entry is one request of a file, or the reason why there is none. Its data is valid until the next.
type entry struct {
	place Place
	data  []byte
	err   error
}

// splitter returns a file's next entry. Its error, io.EOF at best, ends the file.
type splitter func() (entry, error)

// entries cuts a file of any supported form into requests.
func entries(file io.Reader) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		plain, err := decompress(file)
		if err != nil {
			yield(entry{place: Place{Number: 1}, err: damaged(err)})
			return
		}
		defer func() { _ = plain.Close() }()
		next := chooseSplitter(bufio.NewReaderSize(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), readBufferBytes))
		for {
			e, err := next()
			if err != nil && !errors.Is(err, io.EOF) {
				yield(entry{place: e.place, err: damaged(err)})
			}
			if err != nil || !yield(e) {
				return
			}
		}
	}
}

func damaged(err error) error { return fmt.Errorf("the file is cut short or damaged: %w", err) }

// decompress goes by content, since standard input has no name.
func decompress(from io.Reader) (io.ReadCloser, error) {
	in := bufio.NewReader(from)
	magic, _ := in.Peek(len(zstdMagic))
	switch {
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		return gzip.NewReader(in)
	case string(magic) == zstdMagic:
		decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	default:
		return io.NopCloser(in), nil
	}
}

func chooseSplitter(in *bufio.Reader) splitter {
	start, _ := in.Peek(256)
	isControl := func(c byte) bool { return c < ' ' && c != '\t' && c != '\r' && c != '\n' }
	switch {
	case len(start) > 0 && start[0] <= otlp.MaxRequestBytes>>24:
		return (&binarySplitter{in: in}).nextPrefixed
	case len(start) > 0 && start[0] == firstField && slices.ContainsFunc(start, isControl):
		return (&binarySplitter{in: in}).nextResource
	default:
		return (&jsonSplitter{in: in, line: 1}).next
	}
}

type binarySplitter struct {
	in     *bufio.Reader
	number int64
	data   bytes.Buffer
}

// nextPrefixed reads the file exporter's framing: a four-byte size before each request, which may be
// compressed by itself.
func (s *binarySplitter) nextPrefixed() (entry, error) {
	e := s.begin()
	var size uint32
	if err := binary.Read(s.in, binary.BigEndian, &size); err != nil {
		return e, err
	}
	e, err := s.read(e, uint64(size))
	if err != nil || !bytes.HasPrefix(e.data, []byte(zstdMagic)) {
		return e, err
	}
	plain, err := decompress(bytes.NewReader(e.data))
	if err != nil {
		return e, err
	}
	defer func() { _ = plain.Close() }()
	if e.data, err = io.ReadAll(io.LimitReader(plain, otlp.MaxRequestBytes+1)); err != nil {
		e.err = damaged(err)
	}
	return e, nil
}

// nextResource reads bare protobuf one resource at a time, each a request in itself, so that the file may be
// of any size, or be several requests end to end.
func (s *binarySplitter) nextResource() (entry, error) {
	e := s.begin()
	tag, err := s.in.ReadByte()
	if err != nil {
		return e, err
	}
	size, err := binary.ReadUvarint(s.in)
	if tag != firstField || err != nil {
		return e, errFraming
	}
	s.data.Write(binary.AppendUvarint([]byte{firstField}, size))
	return s.read(e, size)
}

func (s *binarySplitter) begin() entry {
	s.number++
	s.data.Reset()
	return entry{place: Place{Number: s.number}}
}

func (s *binarySplitter) read(e entry, size uint64) (entry, error) {
	var into io.Writer = &s.data
	if size > otlp.MaxRequestBytes {
		into, e.err = io.Discard, otlp.ErrTooLarge
	}
	_, err := io.CopyN(into, s.in, int64(min(size, 1<<62)))
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	e.data = s.data.Bytes()
	return e, err
}

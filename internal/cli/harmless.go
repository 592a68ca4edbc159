package cli

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// harmlessJSON escapes the characters that JSON allows in a string, and that would still steer a terminal or reverse a
// line. The JSON means the same afterwards.
func harmlessJSON(out io.Writer) io.WriteCloser { return transform.NewWriter(out, controlEscaper{}) }

type controlEscaper struct{ transform.NopResetter }

func (controlEscaper) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if !atEOF && !utf8.FullRune(src[read:]) {
			return written, read, transform.ErrShortSrc
		}
		r, size := utf8.DecodeRune(src[read:])
		char := src[read : read+size]
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			char = fmt.Appendf(nil, `\u%04x`, r)
		}
		if len(char) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written, read = written+copy(dst[written:], char), read+size
	}
	return written, read, nil
}

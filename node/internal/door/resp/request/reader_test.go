package request

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"folkmoot/node/internal/op"
)

// readAll describes each command and refusal in the input, and what ended it.
func readAll(in io.Reader) (seen []string) {
	r := NewReader(in, op.DefaultLimits, func() error { return op.Denied("a guest") })
	var kept [][][]byte
	for {
		words, err := r.Next()
		if _, refused := errors.AsType[*op.Error](err); err != nil {
			if seen = append(seen, err.Error()); !refused {
				break
			}
		}
		kept = append(kept, words)
	}
	for _, words := range kept { // only now, so that a reused buffer would show
		seen = append(seen, fmt.Sprintf("%q", words))
	}
	return seen
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"*2\r\n$3\r\nGET\r\n$0\r\n\r\n*0\r\n*-1\r\nPING\n",
		"SET \"a\\x41\\n\" 'b\\''\r\n\r\nGET \"open\r\n",
		"*11\r\n" + strings.Repeat("$1\r\nx\r\n", 11) + "PING\r\n",
		"*1\r\n$99999999\r\nx",
		"*1\r\n:1\r\n",
		"GET / HTTP/1.1\r\nHost: x\r\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		whole, split := readAll(bytes.NewReader(input)), readAll(iotest.OneByteReader(bytes.NewReader(input)))
		if !slices.Equal(whole, split) {
			t.Fatalf("whole: %q\nsplit: %q", whole, split)
		}
		framed := fmt.Sprintf("*2\r\n$1\r\nx\r\n$%d\r\n%s\r\n", len(input), input)
		words, err := NewReader(strings.NewReader(framed), op.DefaultLimits, func() error { return nil }).Next()
		if err != nil || !bytes.Equal(words[1], input) {
			t.Fatalf("as a word it came back as %q, %v", words, err)
		}
	})
}

func TestDeclaredLengthsAllocateNothing(t *testing.T) {
	const tries = 100
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range tries {
		r := NewReader(strings.NewReader("*1000000\r\n$16000000\r\nabc"), op.DefaultLimits, func() error { return nil })
		if _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / tries; each > 256<<10 {
		t.Errorf("three bytes cost %d", each)
	}
}

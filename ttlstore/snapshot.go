package ttlstore

import (
	"bufio"
	"io"
	"math"

	"github.com/cespare/xxhash/v2"
)

// A snapshot is a run of frames, each a sized head and a sized body: first the
// format and summary, then each record with its value, then each block, then
// a frame with no head, whose body is a checksum of all other heads and bodies.
// It is not sealed, since replicas do not share keys.

const streamSumBytes = 8

// Snapshot is one state of the store as a stream for [Store.Restore]. It is for
// one goroutine, and must be closed.
type Snapshot struct {
	view   *View
	stream *io.PipeReader
	done   chan struct{}
}

// Snapshot pins the current state. It copies nothing until it is read.
func (s *Store) Snapshot() (*Snapshot, error) {
	v, err := s.View(0)
	if err != nil {
		return nil, err
	}
	return &Snapshot{view: v}, nil
}

// Size returns the exact length of the stream. Call it before the first Read.
func (s *Snapshot) Size() (size int64, err error) {
	err = s.view.frames(func(head []byte, bodySize int, _ func() ([]byte, error)) error {
		size += int64(len(frameStart(head, bodySize)) + bodySize)
		return nil
	})
	return size + int64(len(frameStart(nil, streamSumBytes))+streamSumBytes), err
}

// Read implements io.Reader.
func (s *Snapshot) Read(p []byte) (int, error) {
	if s.stream == nil {
		r, w := io.Pipe()
		s.stream, s.done = r, make(chan struct{})
		go func() {
			defer close(s.done)
			w.CloseWithError(s.view.writeFrames(bufio.NewWriterSize(w, 256<<10)))
		}()
	}
	return s.stream.Read(p)
}

// Close releases the pinned state.
func (s *Snapshot) Close() (err error) {
	if s.stream != nil {
		err = s.stream.Close()
		<-s.done
	}
	s.view.Close()
	return err
}

func frameStart(head []byte, bodySize int) []byte {
	return appendNumbers(appendSized(nil, head), uint64(bodySize))
}

func (v *View) writeFrames(w *bufio.Writer) error {
	sum := xxhash.New()
	write := func(head, body []byte) error {
		addFrame(sum, head, body)
		_, err := w.Write(frameStart(head, len(body)))
		if err == nil {
			_, err = w.Write(body)
		}
		return err
	}
	err := v.frames(func(head []byte, bodySize int, body func() ([]byte, error)) error {
		if bodySize == 0 {
			return write(head, nil)
		}
		data, err := body()
		if err != nil {
			return err
		}
		return write(head, data)
	})
	if err == nil {
		err = write(nil, sum.Sum(nil))
	}
	if err != nil {
		return err
	}
	return w.Flush()
}

func addFrame(sum *xxhash.Digest, head, body []byte) {
	_, _ = sum.Write(head) // a hash never fails
	_, _ = sum.Write(body)
}

// frames visits each frame but the last. A value is opened only if body is called, and
// bypasses the cache so that a snapshot does not evict what is hot.
func (v *View) frames(visit func(head []byte, bodySize int, body func() ([]byte, error)) error) error {
	err := visit(v.state.summary().appendTo(appendNumbers(nil, formatVersion)), 0, nil)
	v.scan("", func(r *Record) bool {
		if err == nil {
			err = visit(r.appendTo(nil), r.Size, func() ([]byte, error) {
				if value, ok := v.unwritten(r.id); ok {
					return value, nil
				}
				return v.written(r.id)
			})
		}
		return err == nil
	})
	for from := uint64(0); err == nil; from++ {
		var data []byte
		if from, data, err = v.Block(from); data == nil {
			break
		}
		err = visit(appendNumbers(nil, from), len(data), func() ([]byte, error) { return data, nil })
		if from == math.MaxUint64 {
			break
		}
	}
	if err != nil {
		return err
	}
	return v.checkJournal()
}

package expr

import "folkmoot/node/internal/op"

const (
	maxSteps     = 100_000_000
	maxMadeBytes = 256 << 20

	bytesPerStep = 16
	// ValueBytes is about what a Value takes in memory, apart from its text.
	ValueBytes = 64
)

// Budget bounds the work and the memory of one aggregation. It ends the call that passes either.
type Budget struct{ steps, bytes int }

// Step counts operations.
func (b *Budget) Step(n int) {
	if b.steps += n; b.steps > maxSteps {
		panic(op.Abort{Err: op.PastCap("the aggregation takes more than %d steps; narrow its query", maxSteps)})
	}
}

// Make counts memory.
func (b *Budget) Make(bytes int) {
	b.checkRoom(bytes)
	b.bytes += bytes
}

func (b *Budget) checkRoom(bytes int) {
	if b.bytes+bytes > maxMadeBytes {
		panic(op.Abort{Err: op.PastCap("the aggregation makes more than %d MiB; narrow its query", maxMadeBytes>>20)})
	}
}

// Use counts the work of going through a value once, and returns it.
func (b *Budget) Use(v Value) Value {
	b.Step(1)
	b.Scan(v.Size() - ValueBytes)
	return v
}

// Scan counts the work of going through bytes.
func (b *Budget) Scan(bytes int) { b.Step(bytes / bytesPerStep) }

// Size is about what the value takes in memory.
func (v Value) Size() int {
	size := ValueBytes + len(v.text)
	for _, item := range v.items {
		size += item.Size()
	}
	return size
}

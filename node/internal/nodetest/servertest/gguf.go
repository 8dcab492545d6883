//go:build real

package servertest

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// GGUF is a model file in the making, in version 3 of llama.cpp's format.
type GGUF struct {
	settings, tensors         int
	metadata, layout, weights bytes.Buffer
}

// The format's numbers for the types of values.
const typeUint32, typeInt32, typeFloat32, typeBool, typeString, typeArray uint32 = 4, 5, 6, 7, 8, 9

const alignment = 32

func write(to *bytes.Buffer, values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			write(to, uint64(len(text)), []byte(text))
		} else if err := binary.Write(to, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func align(b *bytes.Buffer) { b.Write(make([]byte, -b.Len()&(alignment-1))) }

// Set adds to the metadata.
func (g *GGUF) Set(settings map[string]any) {
	for key, value := range settings {
		g.settings++
		switch value := value.(type) {
		case int:
			write(&g.metadata, key, typeUint32, uint32(value))
		case float32:
			write(&g.metadata, key, typeFloat32, value)
		case bool:
			write(&g.metadata, key, typeBool, value)
		case string:
			write(&g.metadata, key, typeString, value)
		case []int32:
			write(&g.metadata, key, typeArray, typeInt32, uint64(len(value)), value)
		case []string:
			write(&g.metadata, key, typeArray, typeString, uint64(len(value)))
			for _, text := range value {
				write(&g.metadata, text)
			}
		default:
			panic(fmt.Sprintf("%s is a %T", key, value))
		}
	}
}

// Add appends a tensor whose rows have so many columns.
func (g *GGUF) Add(name string, columns int, values []float32) {
	g.tensors++
	write(&g.layout, name, uint32(2), uint64(columns), uint64(len(values)/columns), uint32(0), uint64(g.weights.Len()))
	write(&g.weights, values)
	align(&g.weights)
}

// Bytes returns the file.
func (g *GGUF) Bytes() []byte {
	var file bytes.Buffer
	write(&file, []byte("GGUF"), uint32(3), uint64(g.tensors), uint64(g.settings), g.metadata.Bytes(), g.layout.Bytes())
	align(&file)
	return append(file.Bytes(), g.weights.Bytes()...)
}

package ft

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/x448/float16"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/jsondoc"
	"folkmoot/node/internal/search/vector"
)

// vectorSpec is what a schema says of a field of vectors. Every algorithm is answered by the same exact scan.
type vectorSpec struct {
	algorithm, numberType, metric string
	dimensions                    int
	links, construction           int // HNSW's M and EF_CONSTRUCTION, which FT.INFO repeats
}

// numberType is how a blob holds each number, in little-endian order.
type numberType struct {
	bytes int
	read  func([]byte) float64
}

var (
	little      = binary.LittleEndian
	numberTypes = map[string]numberType{
		"FLOAT64":  {8, func(b []byte) float64 { return math.Float64frombits(little.Uint64(b)) }},
		"FLOAT32":  {4, func(b []byte) float64 { return float64(math.Float32frombits(little.Uint32(b))) }},
		"FLOAT16":  {2, func(b []byte) float64 { return float64(float16.Frombits(little.Uint16(b)).Float32()) }},
		"BFLOAT16": {2, func(b []byte) float64 { return float64(math.Float32frombits(uint32(little.Uint16(b)) << 16)) }},
		"INT8":     {1, func(b []byte) float64 { return float64(int8(b[0])) }},
		"UINT8":    {1, func(b []byte) float64 { return float64(b[0]) }},
	}
	metrics = map[string]vector.Metric{"COSINE": vector.Angular, "L2": vector.Squared, "IP": vector.Inner}
)

// Similarity turns a distance in a vector field into a score, which is 1 at no distance and then falls.
func (f *Field) Similarity(distance float64) float64 {
	if metrics[f.metric] == vector.Squared {
		return 1 / (1 + distance)
	}
	return 1 - distance/2
}

func (f *Field) parseVectorSpec(outer *Arguments) {
	outer.option = "vector"
	f.vectorSpec = vectorSpec{algorithm: outer.choice("FLAT", "HNSW"), links: 16, construction: 200}
	a := &Arguments{Rest: outer.Counted()}
	for a.More() {
		switch option := a.NextOption(); option {
		case "type":
			f.numberType = a.choice(slices.Sorted(maps.Keys(numberTypes))...)
		case "dim":
			f.dimensions = a.Integer(1, vector.MaxSize)
		case "distance_metric":
			f.metric = a.choice(slices.Sorted(maps.Keys(metrics))...)
		case "m":
			f.links = a.Integer(0, math.MaxInt32)
		case "ef_construction":
			f.construction = a.Integer(0, math.MaxInt32)
		case "initial_cap", "block_size", "ef_runtime", "epsilon":
			a.Number()
		default:
			a.Fail(errUnknownArgument(option))
		}
	}
	outer.Fail(a.Err)
	if f.numberType == "" || f.dimensions == 0 || f.metric == "" {
		outer.Fail(op.Invalid("Missing mandatory parameter: a VECTOR field needs TYPE, DIM and DISTANCE_METRIC"))
	}
	if f.path != nil && !f.path.IsSingular() {
		outer.Fail(op.Invalid("a VECTOR field with several vectors in a document is not supported; give a path with no wildcard, slice or filter"))
	}
}

func (f *Field) blobBytes() int { return f.dimensions * numberTypes[f.numberType].bytes }

// vectorOfBlob returns nil for a blob of another size, or with a number that is not finite.
func (f *Field) vectorOfBlob(blob []byte) *vector.Vector {
	if len(blob) != f.blobBytes() {
		return nil
	}
	each, numbers := numberTypes[f.numberType], make([]float64, f.dimensions)
	for i := range numbers {
		numbers[i] = each.read(blob[i*each.bytes:])
	}
	return f.vectorOf(numbers)
}

// vectorOfJSON returns nil for anything but an array of as many numbers as the field has dimensions.
func (f *Field) vectorOfJSON(array jsondoc.Value) *vector.Vector {
	if array.Kind() != jsondoc.Array {
		return nil
	}
	numbers := make([]float64, 0, f.dimensions)
	for item := range array.Items() {
		if !isNumber(item) || len(numbers) == f.dimensions {
			return nil
		}
		numbers = append(numbers, item.Float())
	}
	return f.vectorOf(numbers)
}

func (f *Field) vectorOf(numbers []float64) *vector.Vector {
	// The bound keeps every distance finite.
	if len(numbers) != f.dimensions || slices.ContainsFunc(numbers, func(n float64) bool { return math.Abs(n) > math.MaxFloat32 }) {
		return nil
	}
	return vector.NewPoint(f.Name, numbers)
}

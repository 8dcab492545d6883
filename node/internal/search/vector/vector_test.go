package vector

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tphakala/simd/i8"
	"pgregory.net/rapid"
)

func plainCosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}

// nearest returns the k nearest, and any that tie with the last. It raises the floor as a ranking does.
func nearest(x *Index, q *Vector, k int, f Filter) (best []Neighbour) {
	x.Search(q, f, -1, func(slot uint32, cosine float64) float64 {
		best = append(best, Neighbour{slot, cosine})
		if slices.SortFunc(best, nearestFirst); len(best) < k {
			return -1
		}
		floor := best[k-1].Cosine
		best = slices.DeleteFunc(best, func(n Neighbour) bool { return n.Cosine < floor })
		return floor
	})
	return best
}

// source draws vectors around one centre. With a small spread they differ by less than the rounding loses.
type source struct {
	*rand.Rand
	centre []float32
	spread float64
}

func drawSource(t *rapid.T) source {
	s := source{Rand: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
	s.spread = rapid.SampledFrom([]float64{1e-3, 1e-2, 0.2, 0.3, 100}).Draw(t, "spread")
	s.centre = make([]float32, rapid.OneOf(rapid.IntRange(2, 70), rapid.Just(384)).Draw(t, "size"))
	for i := range s.centre {
		s.centre[i] = float32(s.NormFloat64())
	}
	s.centre[0] *= rapid.SampledFrom([]float32{1, 300}).Draw(t, "outlier")
	return s
}

func (s source) next() []float32 {
	numbers, scale := slices.Clone(s.centre), math.Exp(10*s.NormFloat64())
	for i, n := range numbers {
		numbers[i] = float32((float64(n) + s.spread*s.NormFloat64()) * scale)
	}
	return numbers
}

func TestSearchesFindWhatAPlainComputationDoes(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s, x, stored := drawSource(t), Index{}, map[uint32][]float32{}
		slots := rapid.SampledFrom([]uint32{3, 40, 200, 2200}).Draw(t, "slots")
		for range 2 * slots {
			switch slot := s.Uint32N(slots); s.IntN(8) {
			case 0:
				x.Remove(slot)
				delete(stored, slot)
			case 1:
				x.Put(slot, New("another", s.next()))
			case 2:
				x.Put(slot, New("m", append(s.next(), 1)))
				delete(stored, slot)
			default:
				stored[slot] = s.next()
				x.Put(slot, New("m", stored[slot]))
			}
		}
		var f Filter
		if rapid.Bool().Draw(t, "filtered") {
			f = Filter{}
			for range s.Uint32N(slots/64 + 2) {
				f = append(f, s.Uint64())
			}
		}
		query := s.next()
		q := New("m", query)
		var want []Neighbour
		for slot := range slots {
			numbers, has := stored[slot]
			cosine, ok := x.Cosine(slot, q)
			if ok != has || has && math.Abs(cosine-plainCosine(query, numbers)) > 1e-13 {
				t.Fatalf("slot %d has the cosine %v (%v) for %v", slot, cosine, ok, numbers)
			}
			if has && (f == nil || int(slot) < 64*len(f) && f[slot/64]&(1<<(slot%64)) != 0) {
				want = append(want, Neighbour{slot, cosine})
			}
		}
		slices.SortStableFunc(want, func(a, b Neighbour) int { return cmp.Compare(b.Cosine, a.Cosine) })
		if has := slices.Contains(x.Sizes("m", f), len(query)); has != (len(want) > 0) {
			t.Fatalf("the sizes are %v, and %d vectors pass", x.Sizes("m", f), len(want))
		}
		least := -1.0
		if len(want) >= 10 {
			least = want[9].Cosine
		}
		want = slices.DeleteFunc(want, func(n Neighbour) bool { return n.Cosine < least })
		if best, within := nearest(&x, q, 10, f), x.Within(q, least, f); !slices.Equal(best, want) || !slices.Equal(within, want) {
			t.Fatalf("nearest %v\nwithin  %v\nwant    %v", best, within, want)
		}
	})
}

func plainProduct(a, b []int8) (sum int32) {
	for i := range a {
		sum += int32(a[i]) * int32(b[i])
	}
	return sum
}

// Short vectors come closest to the bound, since what the rounding loses can point straight at the other vector.
func TestNoCosineExceedsItsBound(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 200_000 {
		var pair [2]*Vector
		for j := range pair {
			pair[j] = New("", []float64{random.NormFloat64(), random.NormFloat64(), float64(random.IntN(3))}[:1+i%3])
		}
		a, b := pair[0], pair[1]
		bound, cosine := float64(mostCosine(a.rounding, b.rounding, float32(plainProduct(a.codes, b.codes)))), a.cosineTo(b.values, b.length)
		if cosine > bound || cosine < bound-0.03 {
			t.Fatalf("%v and %v have the cosine %v, and the bound %v", a.values, b.values, cosine, bound)
		}
	}
}

func TestVectorInstructionsAgreeWithPlainArithmetic(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	fills := []func() int8{
		func() int8 { return int8(random.IntN(255) - 127) }, func() int8 { return 127 }, func() int8 { return -127 },
	}
	sizes := []int{384, 1023, MaxSize}
	for size := range 130 {
		sizes = append(sizes, size+1)
	}
	for _, size := range sizes {
		rows, products := make([][]int8, 7), make([]int32, 7)
		for i := range rows {
			for range size {
				rows[i] = append(rows[i], fills[i%len(fills)]())
			}
		}
		for _, query := range rows[:len(fills)] {
			i8.DotProductBatch(products, rows, query)
			for i, row := range rows {
				if want := plainProduct(row, query); products[i] != want {
					t.Fatalf("row %d of size %d gives %d, want %d", i, size, products[i], want)
				}
			}
		}
	}
}

func TestASearchVisitsAllThatTieWithTheFloor(t *testing.T) {
	t.Parallel()
	var x Index
	for slot := range uint32(600) {
		x.Put(slot, New("", []float32{1, float32(slot % 2)}))
	}
	if found := nearest(&x, New("", []float32{1, 0}), 3, nil); len(found) != 300 || found[299] != (Neighbour{598, 1}) {
		t.Errorf("found %d, ending in %v", len(found), found[len(found)-1])
	}
}

func TestNewTakesAnyMagnitudeAndNeedsADirection(t *testing.T) {
	t.Parallel()
	q := New("", []float64{1, 0})
	for _, scale := range []float64{math.SmallestNonzeroFloat64, 1e-200, 1, math.MaxFloat64 / 4} {
		if v := New("", []float64{3 * scale, -4 * scale}); math.Abs(q.cosineTo(v.values, v.length)-0.6) > 1e-7 {
			t.Errorf("at the scale %g, the values are %v", scale, v.values)
		}
	}
	for _, numbers := range [][]float64{nil, {0, 0}, {1, math.NaN()}, {math.Inf(-1)}, slices.Repeat([]float64{1}, MaxSize+1)} {
		if New("", numbers) != nil {
			t.Errorf("%d numbers, %.30v, made a vector", len(numbers), numbers[:min(2, len(numbers))])
		}
	}
}

func BenchmarkNearest(b *testing.B) {
	s, x := source{rand.New(rand.NewPCG(5, 6)), make([]float32, 384), 1}, Index{}
	for slot := range uint32(100_000) {
		x.Put(slot, New("", s.next()))
	}
	for b.Loop() {
		nearest(&x, New("", s.next()), 10, nil)
	}
}

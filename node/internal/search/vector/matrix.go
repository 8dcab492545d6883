package vector

// blockRows is how many vectors lie together. With blocks, a growing matrix never copies more than one of them.
const blockRows = 1024

// matrix holds the vectors of one space as rows, with no gaps. Only its last block is not full.
type matrix struct {
	size, rows int
	blocks     []*block
}

// block keeps each field of its rows apart, since a scan is as fast as the memory that it reads.
type block struct {
	slots     []uint32
	roundings []rounding
	codes     []int8
	lengths   []float64
	scales    []float64
	values    []float32
}

// rowOf returns one row of a field that has size numbers for each.
func rowOf[T any](field []T, row, size int) []T { return field[row*size : (row+1)*size] }

func (b *block) cosine(row int, q *Vector) float64 {
	return q.cosineTo(rowOf(b.values, row, q.size), b.lengths[row])
}

// locate returns a row's block, and its place there.
func (m *matrix) locate(row int) (*block, int) { return m.blocks[row/blockRows], row % blockRows }

func (m *matrix) add(slot uint32, v *Vector) (row int) {
	if m.rows%blockRows == 0 {
		m.blocks = append(m.blocks, &block{})
	}
	b, _ := m.locate(m.rows)
	if m.rows >= blockRows && b.codes == nil { // a large matrix will fill the block, and append would overshoot
		b.codes, b.values = make([]int8, 0, blockRows*m.size), make([]float32, 0, blockRows*m.size)
	}
	b.slots, b.roundings, b.lengths = append(b.slots, slot), append(b.roundings, v.rounding), append(b.lengths, v.length)
	b.codes, b.values, b.scales = append(b.codes, v.codes...), append(b.values, v.values...), append(b.scales, v.scale)
	m.rows++
	return m.rows - 1
}

// remove overwrites a row with the last one, and returns the slot of that.
func (m *matrix) remove(row int) (moved uint32) {
	m.rows--
	to, i := m.locate(row)
	last, j := m.locate(m.rows)
	moved = last.slots[j]
	fillFromEnd(to.slots, i, &last.slots, 1)
	fillFromEnd(to.roundings, i, &last.roundings, 1)
	fillFromEnd(to.lengths, i, &last.lengths, 1)
	fillFromEnd(to.scales, i, &last.scales, 1)
	fillFromEnd(to.codes, i, &last.codes, m.size)
	fillFromEnd(to.values, i, &last.values, m.size)
	if j == 0 {
		m.blocks[len(m.blocks)-1] = nil
		m.blocks = m.blocks[:len(m.blocks)-1]
	}
	return moved
}

// fillFromEnd moves the last row of one field into a row of another, or of the same, and wipes the place that it leaves.
func fillFromEnd[T any](to []T, row int, from *[]T, size int) {
	end := len(*from) - size
	copy(rowOf(to, row, size), (*from)[end:])
	clear((*from)[end:])
	*from = (*from)[:end]
}

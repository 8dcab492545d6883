package hyperloglog

import (
	"encoding/binary"
	"slices"

	"folkmoot/node/internal/op"
)

// encoded is a stored HyperLogLog: a header, and then the registers, dense or sparse.
type encoded []byte

// The header is the magic, the layout, three unused bytes, and a count whose top bit marks it stale.
const (
	magic       = "HYLL"
	layoutAt    = 4
	countAt     = 8
	headerBytes = 16
	staleBit    = 0x80 // of the header's last byte

	denseLayout  = 0
	sparseLayout = 1
)

// Dense registers are packed from the low bits up, four to three bytes.
const (
	registerBits = 6
	denseBytes   = headerBytes + registerCount*registerBits/8
)

// Sparse registers are runs of one value. Lengths and values are stored less one.
//
//	00llllll            zeros
//	01llllll llllllll   many zeros
//	1vvvvvll            another value
const (
	manyZerosCode = 0x40
	valueCode     = 0x80

	maxFewZeros    = 64
	maxValueRun    = 4
	maxSparseValue = 32
	maxSparseBytes = 3000 // Redis's default for hll-sparse-max-bytes
)

var (
	errNotHyperLogLog = &op.Error{Kind: op.KindInvalid, Code: "WRONGTYPE", Message: "Key is not a valid HyperLogLog string value."}
	errCorrupt        = &op.Error{Kind: op.KindInvalid, Code: "INVALIDOBJ", Message: "Corrupted HLL object detected"}

	empty = encoded(appendRun(append([]byte(magic), []byte{0: sparseLayout, headerBytes - layoutAt - 1: 0}...), 0, registerCount))
)

func (e encoded) checkHeader() error {
	if len(e) < headerBytes || string(e[:layoutAt]) != magic || e[layoutAt] > sparseLayout || e[layoutAt] == denseLayout && len(e) != denseBytes {
		return errNotHyperLogLog
	}
	return nil
}

func (e encoded) cachedCount() (n int64, fresh bool) {
	return int64(binary.LittleEndian.Uint64(e[countAt:])), e[headerBytes-1]&staleBit == 0
}

// merge raises the registers to those of a value whose header has been checked.
func (s *sketch) merge(e encoded) error {
	if e[layoutAt] == sparseLayout {
		return s.mergeSparse(e[headerBytes:])
	}
	s.dense = true
	for registers, body := s.registers[:], e[headerBytes:]; len(body) > 0; registers, body = registers[4:], body[3:] {
		packed := uint32(body[0]) | uint32(body[1])<<8 | uint32(body[2])<<16
		for i := range 4 {
			registers[i] = max(registers[i], uint8(packed>>(i*registerBits))%(1<<registerBits))
		}
	}
	return nil
}

func (s *sketch) mergeSparse(body []byte) error {
	rest := s.registers[:]
	for ; len(body) > 0; body = body[1:] {
		code := body[0]
		value, length := uint8(0), int(code%maxFewZeros)+1
		switch {
		case code >= valueCode:
			value, length = (code-valueCode)/maxValueRun+1, int(code%maxValueRun)+1
		case code >= manyZerosCode && len(body) == 1:
			return errCorrupt
		case code >= manyZerosCode:
			length, body = int(binary.BigEndian.Uint16(body))-manyZerosCode<<8+1, body[1:]
		}
		if length > len(rest) {
			return errCorrupt
		}
		for i := 0; value > 0 && i < length; i++ {
			rest[i] = max(rest[i], value)
		}
		rest = rest[length:]
	}
	if len(rest) > 0 {
		return errCorrupt
	}
	return nil
}

// encode returns the value that replaces old.
func (s *sketch) encode(old encoded) []byte {
	header := slices.Clone(old[:headerBytes])
	header[headerBytes-1] |= staleBit
	if value, fits := s.appendSparse(header); fits {
		return value
	}
	header[layoutAt] = denseLayout
	value := slices.Grow(header, denseBytes-headerBytes)
	for r := range slices.Chunk(s.registers[:], 4) {
		value = append(value, r[0]|r[1]<<6, r[1]>>2|r[2]<<4, r[2]>>4|r[3]<<2)
	}
	return value
}

func (s *sketch) appendSparse(dst []byte) (_ []byte, fits bool) {
	for rest := s.registers[:]; len(rest) > 0; {
		value, length := rest[0], 1
		for length < len(rest) && rest[length] == value && (value == 0 || length < maxValueRun) {
			length++
		}
		if dst, rest = appendRun(dst, value, length), rest[length:]; s.dense || value > maxSparseValue || len(dst) > maxSparseBytes {
			return nil, false
		}
	}
	return dst, true
}

func appendRun(dst []byte, value uint8, length int) []byte {
	switch {
	case value > 0:
		return append(dst, valueCode|(value-1)*maxValueRun|byte(length-1))
	case length > maxFewZeros:
		return binary.BigEndian.AppendUint16(dst, manyZerosCode<<8|uint16(length-1))
	}
	return append(dst, byte(length-1))
}

// addDense returns a dense value with the elements added, or nil if they change nothing. It unpacks only their registers.
func (e encoded) addDense(elements [][]byte) (changed encoded) {
	for _, element := range elements {
		register, position := place(element)
		// Four registers share three bytes.
		at, shift := headerBytes+register/4*3, register%4*registerBits
		packed := uint32(e[at]) | uint32(e[at+1])<<8 | uint32(e[at+2])<<16
		held := packed >> shift % (1 << registerBits)
		if uint32(position) <= held {
			continue
		}
		if changed == nil {
			e = slices.Clone(e)
			e[headerBytes-1] |= staleBit
			changed = e
		}
		packed += (uint32(position) - held) << shift
		e[at], e[at+1], e[at+2] = byte(packed), byte(packed>>8), byte(packed>>16)
	}
	return changed
}

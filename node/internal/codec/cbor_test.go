package codec_test

import (
	"bytes"
	"testing"

	"folkmoot/node/internal/codec"
)

func TestBytesOfEveryLengthComeBack(t *testing.T) {
	type message struct {
		Data  codec.Bytes
		After int
	}
	for _, size := range []int{0, 1, 23, 24, 255, 256, 65535, 65536} {
		var got message
		sent := message{bytes.Repeat([]byte{0x58}, size), 7}
		if err := codec.Decode(codec.Encode(sent), &got); err != nil || !bytes.Equal(got.Data, sent.Data) || got.After != 7 {
			t.Errorf("%d bytes came back as %d: %v", size, len(got.Data), err)
		}
	}
	if codec.Decode(codec.Encode("text"), new(codec.Bytes)) == nil {
		t.Error("text passed for bytes")
	}
}

package scripting

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/scripting/sandbox"
	"folkmoot/node/internal/table"
)

// A dump is this line, each library's code after its length, and a CRC-32 of all that.
const dumpHeader = "folkmoot functions 1\n"

var errBadDump = op.Invalid("DUMP payload version or checksum are wrong. FUNCTION RESTORE takes only what Folkmoot's FUNCTION DUMP gave")

func functionDump(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	dump := []byte(dumpHeader)
	for code := range libraryCode.Ascend(tx, table.All) {
		source := tx.Value(code)
		dump = append(binary.AppendUvarint(dump, uint64(len(source))), source...)
	}
	return reply.Bulk(binary.BigEndian.AppendUint32(dump, crc32.ChecksumIEEE(dump))), nil
}

func readDump(dump []byte) (sources [][]byte, err error) {
	end := len(dump) - crc32.Size
	if end < len(dumpHeader) || !bytes.HasPrefix(dump, []byte(dumpHeader)) || crc32.ChecksumIEEE(dump[:end]) != binary.BigEndian.Uint32(dump[end:]) {
		return nil, errBadDump
	}
	for rest := dump[len(dumpHeader):end]; len(rest) > 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) || len(sources) == maxLibraries {
			return nil, errBadDump
		}
		sources, rest = append(sources, rest[n:n+int(size)]), rest[n+int(size):]
	}
	return sources, nil
}

// functionRestore makes the caller the owner of each library.
func functionRestore(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	policy := "append"
	if len(args) > 2 {
		return nil, command.BadSubcommand("FUNCTION", "RESTORE")
	} else if len(args) == 2 {
		policy = command.Option(args[1])
	}
	if policy != "append" && policy != "replace" && policy != "flush" {
		return nil, op.Invalid("Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	sources, err := readDump(args[0])
	if err != nil {
		return nil, err
	}
	tx.About("library", "*")
	if policy == "flush" {
		if _, err := functionFlush(tx, nil); err != nil {
			return nil, err
		}
	}
	started := time.Now() // a limit on the leader's work, which cluster time does not measure
	for _, source := range sources {
		if time.Since(started) > sandbox.MaxTime {
			return nil, op.TooLarge("the libraries took more than %v to load, so none was restored; load them singly with FUNCTION LOAD", sandbox.MaxTime)
		}
		if _, err := install(tx, source, policy == "replace"); err != nil {
			return nil, err
		}
	}
	return reply.OK, nil
}

package replicate

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hashicorp/raft-wal/segment"
	"github.com/hashicorp/raft-wal/types"

	"folkmoot/ttlstore/durable"
)

// segmentPattern matches the names that raft-wal gives, and no file of an operator's.
const segmentPattern = "[0-9]???????????????????-????????????????.wal"

// A sync is quickest when it changes no size and takes no new block. So short appends go over zeros, written this far ahead.
var zeros [512 << 10]byte

const maxZeroedAppend = 64 << 10

// segmentFiles is raft-wal's types.VFS. The library's own makes files that anyone can read.
type segmentFiles struct{}

func (segmentFiles) ListDir(dir string) ([]string, error) {
	return fs.Glob(os.DirFS(dir), segmentPattern)
}

func (segmentFiles) Create(dir, name string, _ uint64) (types.WritableFile, error) {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := durable.SyncDir(dir); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &segmentFile{File: file}, nil
}

// Delete need not be durable: a file that comes back is not listed, and is swept.
func (segmentFiles) Delete(dir, name string) error { return os.RemoveAll(filepath.Join(dir, name)) }

func (segmentFiles) OpenReader(dir, name string) (types.ReadableFile, error) {
	return os.Open(filepath.Join(dir, name))
}

// OpenWriter is asked only for segments that are recovered, and those are never appended to.
func (segmentFiles) OpenWriter(dir, name string) (types.WritableFile, error) {
	return os.Open(filepath.Join(dir, name))
}

type segmentFile struct {
	*os.File
	size int64
}

func (f *segmentFile) WriteAt(p []byte, at int64) (int, error) {
	end := at + int64(len(p))
	if end > f.size && len(p) <= maxZeroedAppend {
		if _, err := f.File.WriteAt(zeros[:], end); err != nil {
			return 0, err
		}
		f.size = end + int64(len(zeros))
	}
	return f.File.WriteAt(p, at)
}

func (f *segmentFile) Sync() error { return syncData(f.File) }

// secureTail makes durable what the last run may have left only in the system's cache, and returns lastSynced.
// A sync alone would not do, since one that has failed leaves its pages marked clean.
func secureTail(dir, name string) (synced uint64, err error) {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, syscall.EIO) {
		return 0, damaged(dir, err)
	} else if err != nil {
		return 0, err
	}
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	_, err = file.Write(content)
	return lastSynced(content), errors.Join(err, file.Sync(), file.Close())
}

// lastSynced returns the last entry that another append follows, and so was synced. The library
// takes any bad frame for the end of the log, so this looks from the other end, and trusts no length.
func lastSynced(content []byte) uint64 {
	const word = 8 // frames are aligned, and each starts with its kind in four bytes and a number in four
	kind := func(at int) uint32 { return binary.LittleEndian.Uint32(content[at:]) }
	for at := len(content)/word*word - 3*word; at >= 0; at -= word {
		next := binary.BigEndian.Uint64(content[at+2*word:]) // zero if that sector was not written
		// An entry's last byte and its padding can look like the kind of a commit, but have zero where that has its checksum.
		isCommit := kind(at) == uint32(segment.FrameCommit) && binary.LittleEndian.Uint32(content[at+word/2:]) != 0
		if isCommit && kind(at+word) == uint32(segment.FrameEntry) && next > 0 {
			return next - 1
		}
	}
	return 0
}

// SizeOfLog returns the size of the files that hold the log of the member in dir.
func SizeOfLog(dir string) (total int64) {
	segments, _ := segmentFiles{}.ListDir(dir) // The pattern is valid.
	for _, name := range append(segments, logFile) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			total += info.Size()
		}
	}
	return total
}

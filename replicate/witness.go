package replicate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
)

const witnessFile = "raft-witness"

// promises is what a member has told the others that it will not forget.
type promises struct {
	End, Term, VoteTerm uint64
	Candidate           uint32 // a checksum of whom it voted for in VoteTerm
}

// witness repeats the promises outside the log's file. Seals show that an entry
// or a vote is genuine, but not that it is the last: one flipped bit in a page
// number can lead bbolt to an earlier version of that page.
//
// It is written after the log and not synced, so it slows no append and is never
// ahead of the log. A missing or torn witness is ignored.
type witness struct {
	file *os.File
	saw  promises
}

func openWitness(dir string) (*witness, error) {
	file, err := os.OpenFile(filepath.Join(dir, witnessFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &witness{file: file}
	record := make([]byte, binary.Size(w.saw)+crc32.Size)
	body := record[:len(record)-crc32.Size]
	if _, err := file.ReadAt(record, 0); err == nil && binary.BigEndian.Uint32(record[len(body):]) == crc32.ChecksumIEEE(body) {
		_, _ = binary.Decode(body, binary.BigEndian, &w.saw) // The size is right.
	}
	return w, nil
}

func (w *witness) check(kept promises) error {
	switch saw := w.saw; {
	case kept.End < saw.End:
		return fmt.Errorf("%s ends at entry %d, and once reached %d", logFile, kept.End, saw.End)
	case kept.Term < saw.Term, kept.VoteTerm < saw.VoteTerm, saw.VoteTerm > 0 && kept.VoteTerm == saw.VoteTerm && kept.Candidate != saw.Candidate:
		return errors.New(logFile + " has lost a term or a vote")
	}
	return nil
}

func (w *witness) note(kept promises) error {
	w.saw = kept
	body, _ := binary.Append(nil, binary.BigEndian, kept) // The type has a fixed size.
	_, err := w.file.WriteAt(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)), 0)
	return err
}

// retract lowers the recorded end of the log, durably. Call it before shortening the log.
func (w *witness) retract(end uint64) error {
	kept := w.saw
	kept.End = min(kept.End, end)
	if err := w.note(kept); err != nil {
		return err
	}
	return w.file.Sync()
}

// promises needs writeMu.
func (l *logStore) promises() promises {
	number := func(key string) uint64 { n, _ := l.GetUint64([]byte(key)); return n } // 0 if there is none
	return promises{
		End: max(l.index.last(), l.index.marker.Index), Term: number(termKey),
		VoteTerm: number(voteTermKey), Candidate: crc32.ChecksumIEEE(l.values[candidateKey]),
	}
}

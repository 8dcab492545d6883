package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
)

const replaceMember = "in a cluster, start it, and it repairs itself or says why it cannot; alone, restore a backup"

const olderFormat = "; its records have an older format, and are migrated once it starts"

// Stopped examines the directory of a member that is not running, and holds its lock meanwhile.
// Of the cluster it knows what that member last heard. The name is empty if the directory does not open.
func Stopped(ctx context.Context, m Machine, limits Limits) (name string, findings []Finding) {
	if err := datadir.CheckUsed(m.DataDir); err != nil {
		return "", []Finding{Explained(CheckMember, Fail, err.Error(), "")}
	}
	e := examination{Machine: m, limits: limits, now: m.Now()}
	e.add(Finding{CheckMember, Fail, "it is not running", "mend whatever else fails here, and start it; its log says why it stopped"}, disk(m.DataDir, limits.slowSync()))
	e.add(slices.Concat(m.certificateFiles(), m.permissions())...)
	e.open(ctx)
	for _, check := range order {
		if check != checkReissue && check != checkForward && !slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Check == check }) {
			e.add(Finding{check, Skipped, "the member's data could not tell", "run this again once the member starts"})
		}
	}
	return e.name, sorted(e.findings)
}

func (m Machine) certificateFiles() []Finding {
	if m.TLSCert == "" {
		return []Finding{{CheckCertificate, Skipped, "none was named, and one from --tls-name is made at each start", "if the member has --tls-cert and --tls-key, give them here too"}}
	}
	source, err := cluster.CertificateFromFiles(m.TLSCert, m.TLSKey, slog.New(slog.DiscardHandler))
	if err != nil {
		return []Finding{{CheckCertificate, Fail, "--tls-cert and --tls-key cannot be used: " + err.Error(), "give a certificate and its key as PEM files"}}
	}
	current, _ := source.Current()
	return certificate(current.Leaf.NotAfter, "")
}

type examination struct {
	Machine
	limits   Limits
	now      time.Time
	name     string
	findings []Finding
}

func (e *examination) add(findings ...Finding) { e.findings = append(e.findings, findings...) }

// open goes as far as a start would.
func (e *examination) open(ctx context.Context) {
	dir, err := datadir.Open(e.DataDir, e.KeyFile)
	if err != nil {
		e.add(Explained(checkKeys, Fail, err.Error(), replaceMember))
		return
	}
	defer dir.Close()
	e.add(e.besideTheData([]Finding{fine(checkKeys, "the key file opens the data directory")})...)
	if dir.Crashed {
		e.findings[0].Detail += ", and did not stop cleanly, so what follows may lack its last seconds"
	}
	if err := e.read(ctx, dir); err != nil {
		e.add(Explained(CheckMember, Fail, "its files cannot be read: "+err.Error(), replaceMember))
	}
}

func (e *examination) read(ctx context.Context, dir *datadir.Dir) error {
	if err := dir.CheckPages(); err != nil {
		return err
	}
	store, err := ttlstore.Open(dir.Path(datadir.StoreFile), ttlstore.Options{Sealer: dir.Keyring})
	if older, ok := errors.AsType[*ttlstore.OlderFormatError](err); ok {
		e.findings[0].Detail += olderFormat
		_, err := e.membership(ctx, dir, older.Stamp)
		return err
	} else if err != nil {
		return err
	}
	defer store.Close()
	isMember, err := e.membership(ctx, dir, store.Stamp())
	if !isMember || store.Stamp().Index == 0 { // the second, if it was killed before its first checkpoint
		return err
	}
	return e.state(store)
}

func (e *examination) membership(ctx context.Context, dir *datadir.Dir, applied ttlstore.Stamp) (isMember bool, err error) {
	raft, err := replicate.OpenStopped(e.DataDir, dir.Keyring, applied.Index, "")
	if err != nil {
		return false, err
	}
	defer raft.Close()
	if raft.ID() == "" {
		e.add(Finding{checkMajority, Fail, "it never became a member of a cluster", "start it with a new --join invite"})
		return false, nil
	}
	members, err := raft.Members(ctx)
	if err != nil {
		return false, err
	}
	e.add(e.majority(members, raft.ID()))
	return true, nil
}

// majority is the one that the member would find.
func (e *examination) majority(members []replicate.Member, id string) Finding {
	self := slices.IndexFunc(members, func(m replicate.Member) bool { return m.ID == id })
	if self < 0 {
		return Finding{checkMajority, Fail, "it was removed from its cluster", "wipe the directory, and join again with a new invite"}
	}
	e.name, members[self].Reachable = members[self].Name, true
	voters, present, away, _ := roll(members)
	count := fmt.Sprintf("with it, %d of %d voters would answer", present, voters)
	switch {
	case 2*present <= voters:
		return noMajority(count, strings.Join(away, ", "))
	case away != nil:
		return Finding{checkMajority, Warn, count + ", and there is no answer from " + strings.Join(away, ", "), "start that one too"}
	}
	return fine(checkMajority, "%s", count)
}

func (e *examination) state(store *ttlstore.Store) (err error) {
	view, err := store.View(0)
	if err != nil {
		return err
	}
	defer view.Close()
	defer func() {
		if cause := recover(); cause != nil {
			abort, ok := cause.(op.Abort)
			if !ok {
				panic(cause)
			}
			err = abort.Err
		}
	}()
	scope := op.Scope{Member: &op.Member{}, View: view, Now: op.Instant(view.Stamp().Time), Offset: view.Stamp().Offset}
	quota.SetDisk(scope.Member, &quota.Disk{Dir: e.DataDir, Floor: cmp.Or(e.MinFree, quota.DefaultFloor)})
	tx := scope.Begin(op.ServerCaller, &op.Call{Row: &op.Row{}})

	if behind := e.now.Sub(tx.Time()); behind <= -failAtSkew {
		e.add(Finding{checkClocks, Warn, "this machine's clock is " + offset(behind) + " the member's last entry", "if it is wrong, " + setClocks})
	} else {
		e.add(fine(checkClocks, "it is %s here, and the member's last entry is of %s", stamp(e.now), stamp(tx.Time())))
	}
	if !table.CurrentMigration(tx).Finished() {
		e.findings[0].Detail += olderFormat
		return nil
	}
	e.add(append(backups(tx, e.now, e.Machine, e.limits), space(tx), stewards(tx, e.now))...)
	return nil
}

package doctor

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"folkmoot/node/internal/datadir"
)

const (
	// The probe writes a page and syncs it, as a commit does, so many times or for so long.
	probeSyncs  = 9
	probeWithin = 2 * time.Second
	probeFile   = ".doctor"

	certificateNotice = 30 * 24 * time.Hour
	// RenewCertificate is the advice for one that has ended, or soon will.
	RenewCertificate = "put a new certificate and key in the files of --tls-cert and --tls-key; the member takes them with no restart"
)

// probing keeps callers from loading the disk, and from timing each other.
var probing sync.Mutex

func disk(dir string, slow time.Duration) Finding {
	times, err := timeSyncs(filepath.Join(dir, probeFile))
	if err != nil {
		return Finding{checkDisk, Fail, "cannot write and sync a file: " + err.Error(), "see that the disk is mounted for writing, has room, and is not failing"}
	}
	slices.Sort(times)
	median := times[len(times)/2]
	detail := fmt.Sprintf("a sync takes %v (the median of %d)", median.Round(time.Microsecond), len(times))
	if median > slow {
		return Finding{checkDisk, Warn, fmt.Sprintf("%s, which is over %v, and no write is faster", detail, slow),
			"move the data directory to a local SSD, or move whatever else keeps that disk busy"}
	}
	return fine(checkDisk, "%s", detail)
}

func timeSyncs(path string) (times []time.Duration, err error) {
	probing.Lock()
	defer probing.Unlock()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close(), os.Remove(path)) }()
	page := make([]byte, 4096)
	for began := time.Now(); len(times) == 0 || len(times) < probeSyncs && time.Since(began) < probeWithin; {
		rand.Read(page)
		start := time.Now()
		if _, err := f.WriteAt(page, 0); err != nil {
			return nil, err
		}
		if err := f.Sync(); err != nil {
			return nil, err
		}
		times = append(times, time.Since(start))
	}
	return times, nil
}

// certificate goes by the system's clock, as clients do. expires is zero without TLS.
func certificate(expires time.Time, renewal string) (findings []Finding) {
	if renewal != "" {
		findings = append(findings, Finding{CheckCertificate, Warn, renewal, "mend the files of --tls-cert and --tls-key, or the member cannot start again"})
	}
	switch left := time.Until(expires); {
	case expires.IsZero():
		return append(findings, fine(CheckCertificate, "clients connect without TLS, and members' certificates do not expire"))
	case left <= 0:
		return append(findings, Finding{CheckCertificate, Fail, "it expired at " + stamp(expires) + ", so clients refuse it", RenewCertificate})
	case left < certificateNotice:
		return append(findings, Finding{CheckCertificate, Warn, "it expires at " + stamp(expires), RenewCertificate})
	}
	return append(findings, fine(CheckCertificate, "it lasts until %s", stamp(expires)))
}

func (m Machine) permissions() []Finding {
	if runtime.GOOS == "windows" {
		return []Finding{{checkPermissions, Skipped, "Windows has no modes to judge by", "see with icacls that only the member's user can read " + m.DataDir + " and the key file"}}
	}
	// Root often keeps a key for the member's group to read. So, by its mode, does systemd with a credential that has an ACL.
	const groupMayRead = 0o037
	return orElse(slices.Concat(
		exposed("the data directory", m.DataDir, 0o077, Warn), // each file in it is private too
		exposed("the key file", cmp.Or(m.KeyFile, filepath.Join(m.DataDir, "key")), groupMayRead, Fail),
		ExposedToken(filepath.Join(m.DataDir, datadir.AdminTokenFile)),
		exposed("the TLS key", m.TLSKey, groupMayRead, Fail),
		exposed("the backup key", m.BackupKeyFile, groupMayRead, Fail),
		exposed("the embedder's key", m.EmbedderKeyFile, groupMayRead, Fail),
		exposed("the client secret of single sign-on", m.OIDCSecretFile, groupMayRead, Fail),
		exposed("the key for the syslog receiver", m.AuditForwardKey, groupMayRead, Fail),
	), fine(checkPermissions, "other users cannot read the data directory, the keys or admin.token"))
}

// ExposedToken has a finding if the file is there, and is open to other users.
func ExposedToken(path string) []Finding { return exposed("the token file", path, 0o077, Fail) }

func exposed(what, path string, forbidden fs.FileMode, status string) []Finding {
	info, err := os.Stat(path)
	if err != nil || runtime.GOOS == "windows" || info.Mode()&forbidden == 0 || !info.Mode().IsRegular() && !info.IsDir() {
		return nil
	}
	advice := fmt.Sprintf("run `chmod 600 %s`, and replace it if someone may have read it", path)
	if info.IsDir() {
		advice = fmt.Sprintf("run `chmod 700 %s`", path)
	}
	return []Finding{{checkPermissions, status, fmt.Sprintf("%s %s is open to other users (mode %04o)", what, path, info.Mode().Perm()), advice}}
}

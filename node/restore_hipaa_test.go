package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func TestAHipaaBackupNeedsALedgerOrAChoice(t *testing.T) {
	t.Parallel()
	const phrase = "correct horse battery"
	dir := t.TempDir()
	m := nodetest.Start(t, safeguarded(t), hipaa, func(c *node.Config) { c.BackupDir, c.BackupPassphrase = dir, phrase })
	nodetest.Eventually(t, "a backup is taken", func() bool { return m.Do(m.Admin, "backup.status", ``)["last_at"] != nil })
	paths, _ := filepath.Glob(filepath.Join(dir, "*.backup"))
	restore := func(from node.Backup) error {
		file, err := os.Open(paths[0])
		nodetest.Must(t, err)
		defer file.Close()
		from.File, from.Passphrase = file, []byte(phrase)
		_, err = node.Restore(t.Context(), node.Config{DataDir: filepath.Join(t.TempDir(), "data"), Clock: m.Clock, Logger: m.Config.Logger}, from)
		return err
	}

	if err := restore(node.Backup{LedgerDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "--no-ledger") {
		t.Errorf("with no ledger, got %v", err)
	}
	nodetest.Must(t, restore(node.Backup{NoLedger: true}))
	nodetest.Eventually(t, "the schedule's ledger is as new as its backup", func() bool { return restore(node.Backup{LedgerDir: dir}) == nil })
}

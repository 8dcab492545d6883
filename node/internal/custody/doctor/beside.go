package doctor

import (
	"os"
	"path/filepath"

	"folkmoot/node/internal/datadir"
)

// besideTheData adds to the findings about keys whatever secret a thief would get with the data.
func (m Machine) besideTheData(findings []Finding) []Finding {
	if datadir.HoldsKey(m.DataDir, m.KeyFile) {
		findings = append(findings, Finding{checkKeys, Warn,
			"a key file lies beside the data, in " + m.DataDir + ", so whoever has that disk or a copy of the directory can read everything",
			"move the key to another medium and name it with --key-file, or seal it to the TPM as the runbook shows"})
	} else if findings[0].Status == OK && datadir.OnOneFileSystem(m.DataDir, m.KeyFile) {
		findings[0].Detail += "; it is on the data's file system, so it protects a copy of the directory, but not a stolen disk"
	}
	token := filepath.Join(m.DataDir, datadir.AdminTokenFile)
	if _, err := os.Stat(token); err == nil {
		findings = append(findings, Finding{checkKeys, Warn,
			token + " lies beside the data, unsealed, so whoever has that disk or a copy of the directory can act as admin",
			"make a steward of your own with `folkmoot identity add NAME --kind human --tier steward`, and move the file to a safe place"})
	}
	return findings
}

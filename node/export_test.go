package node

// LimitMigrationSteps has each step of a migration take at most n records.
func (c *Config) LimitMigrationSteps(n int) { c.migrationStep = n }

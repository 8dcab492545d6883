package contracts

import _ "embed"

// Template is the contract to start from, a copy of docs/contract.yaml.
//
//go:embed template.yaml
var Template string

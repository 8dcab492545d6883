package custody_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"folkmoot/node/internal/redis/scripting/sandbox"
)

// TestMain lets a test run this binary as a member that kills itself at a chosen step.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv(victimVariable) != "":
		fmt.Println(eraseAndDie(os.Args[1], os.Args[2], os.Args[3], os.Args[4]))
	case os.Getenv(dirVariable) != "":
		fmt.Println(rotateAndDie(os.Getenv(dirVariable), os.Getenv(stepVariable)))
	default:
		sandbox.MaxTime = time.Hour // Scripts make the bulk data, and a busy machine must not stop them.
		os.Exit(m.Run())
	}
	os.Exit(1)
}

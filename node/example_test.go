package node_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"folkmoot/node"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "folkmoot")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	member, err := node.Start(ctx, node.Config{DataDir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer member.Close()

	var staged struct{ ID, Status string }
	err = member.Call(ctx, "", "pattern.stage", map[string]any{
		"type": "optimization", "name": "Eager loading", "reasoning": "One query, not N.", "confidence": 0.9,
	}, &staged)
	fmt.Println(staged.ID, staged.Status, err)

	err = member.Call(ctx, "", "pattern.promote", map[string]any{"id": staged.ID}, nil)
	if refusal, ok := errors.AsType[*node.Error](err); ok {
		fmt.Println(refusal.Kind)
	}
	// Output:
	// pat_1 staged <nil>
	// denied
}

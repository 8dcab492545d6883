// Package differential holds a test that sends the same random commands to
// redis-server and to a member, and compares the replies and the state they leave.
//
// The commands come from the templates in testdata, a file for each family.
// What the two servers may disagree on is listed in differences_test.go.
//
//	go test -tags real ./node/internal/redis/differential -seed 7 -sequences 1000 -length 300
package differential

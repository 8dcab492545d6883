//go:build real

package main

import "testing"

func TestRealPythonQueuesFinishEveryJobThoughTheLeaderIsKilled(t *testing.T) {
	for _, script := range []string{"celery_jobs.py", "rq_jobs.py"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			_, leader, followers := startCluster(t, 3)
			printed := runClient(t, append(followers, leader), addAgent(t, leader, "app", "contributor"), "python3", "-B", script)
			same(t, "output", printed, "kill "+leader.RedisAddr+"\nok\n")
		})
	}
}

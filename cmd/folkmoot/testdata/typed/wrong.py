"""The type checker must refuse each line that is marked, and no other."""

from folkmoot import Client

client = Client()
client.task.add(team="review")  # wrong
client.task.add(team="review", type="lint", colour="red")  # wrong
client.task.add(team="review", type="lint", max_attempts="3")  # wrong
client.task.invent()  # wrong
client.lock.acquire(paths="src")  # wrong
client.conflict.open(between=["a", "b"], context="whatever")  # wrong
client.task.claim(team="review")["task"]["id"]  # wrong
for signal in client.signal.receive_all():
    signal["from"].upper()
    signal["sender"]  # wrong
with client.claim("review") as task:
    task.fence.upper()  # wrong

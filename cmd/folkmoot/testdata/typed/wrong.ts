// The type checker must refuse each line that is marked, and no other.
import { Client } from "folkmoot";

const client = new Client();
client.task.add({ team: "review" }); // wrong
client.task.add({ team: "review", type: "lint", colour: "red" }); // wrong
client.task.add({ team: "review", type: "lint", max_attempts: "3" }); // wrong
client.task.invent(); // wrong
client.lock.acquire({ paths: "src" }); // wrong
client.conflict.open({ between: ["a", "b"], context: "whatever" }); // wrong
(await client.task.claim({ team: "review" })).task.id; // wrong
for await (const signal of client.signal.receiveAll()) {
  signal.from.toUpperCase();
  signal.sender; // wrong
}
client.claim("review", (task) => task.fence.toUpperCase()); // wrong

// Loaded before a framework, this ends the program if it is about to connect to any host but this one.
const net = require("node:net");

const connect = net.Socket.prototype.connect;

/** @param {any[]} args */
net.Socket.prototype.connect = function (...args) {
  const [target, host] = args.flat();
  const name = typeof target === "object" ? target.host : host;
  if (name !== "127.0.0.1") {
    console.error("a connection to", name);
    process.exit(1);
  }
  return Reflect.apply(connect, this, args);
};

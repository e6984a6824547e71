// Importing this stops a client that would fetch or report something, before it reaches the network.
import net from "node:net";

export const errors = [];
const connect = net.Socket.prototype.connect;

net.Socket.prototype.connect = function (...given) {
  const { host } = [given[0]].flat()[0];
  if (host !== "127.0.0.1") {
    errors.push(`The client tried to reach ${host}.`);
    throw new Error(errors.at(-1));
  }
  return connect.apply(this, given);
};

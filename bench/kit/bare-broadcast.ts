import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';

// The baseline for a stop: sends the body of each POST to every socket, and does nothing else.
const server = createServer(async (request, response) => {
  const text = Buffer.concat(await request.toArray()).toString();
  for (const socket of sockets.clients) socket.send(text);
  response.end();
});
const sockets = new WebSocketServer({ server });
sockets.on('connection', (socket) => socket.on('message', () => socket.send('{}')));
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
process.on('disconnect', () => process.exit());

import { Net, Position } from "lc0-kit";

export async function POST(request) {
  const net = await Net.load();
  const { bestMove } = await net.evaluation(Position.fromPGN(await request.text()));
  await net.release();
  return Response.json(bestMove.uci);
}

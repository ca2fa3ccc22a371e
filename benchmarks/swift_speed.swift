// Prints the seconds that one position takes to be encoded and to have its moves ranked, and those of one
// node of a search.
// Standard input has the moves of a position on each line.
import Foundation
import Lc0Kit

struct ReadyAnswer: Predictor {
    let metadata = ["netconv.input_format": "1"]
    let answer = Prediction(policy: (0..<1858).map { sin(Float($0)) }, value: [0, 0, 0])

    func predict(planes: [Float], count: Int) -> Prediction { answer }
}

let lines = sequence(state: ()) { _ in readLine() }
let positions = try lines.map { try Position(moves: $0.split(separator: " ").map(String.init)) }
let net = try Net(predictor: ReadyAnswer())
let elapsed = try ContinuousClock().measure {
    for position in positions { _ = try net.evaluate(position) }
}
print(elapsed / .seconds(positions.count))

var nodes = 0
let start = ContinuousClock.now
for index in stride(from: 0, to: positions.count, by: 100) {
    nodes += try await net.search(positions[index], nodes: 10_000).nodes
}
print((ContinuousClock.now - start) / .seconds(nodes))

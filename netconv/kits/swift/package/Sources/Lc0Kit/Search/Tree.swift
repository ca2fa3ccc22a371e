import Foundation

// Lc0's defaults.
private let policyTemperature = 1.359
private let exploration = (initial: 1.745, growth: 3.894, base: 38739.0)
private let unvisitedPenalty = 0.33

/// The tree of a PUCT search. A visit walks down to a new position or to a game's end, and adds its value to
/// every node on the way.
struct Tree {
    private struct Node {
        /// The likeliest first. Empty at a game's end, and until the net has answered.
        var edges: [Edge] = []
        /// Values are for the side to move in this node.
        var valueSum = 0.0
        var visits = 0
        /// Visits of the batch that is being gathered. They steer its other visits elsewhere.
        var pending = 0
        var gameResult: Double?

        var value: Double { valueSum / Double(visits) }
    }

    private struct Edge {
        let prior: Float
        /// Its place in `nodes`, once the move has been tried.
        var child: Int32?
        let move: PackedMove
    }

    private let root: Position
    private var nodes = [Node()]
    private var edgeCount = 0

    init(_ root: Position, _ evaluation: Evaluation) {
        self.root = root
        expand(0, with: evaluation)
        record(evaluation.value, along: [0])
    }

    var visits: Int { nodes[0].visits }
    var canGrow: Bool { !nodes[0].edges.isEmpty }

    /// The memory in use, with room for `nodes` to double and for the header of each array of edges.
    var bytes: Int {
        nodes.count * (2 * MemoryLayout<Node>.stride + 64) + edgeCount * MemoryLayout<Edge>.stride
    }

    /// Makes at least one visit and at most `count`, whose new positions are evaluated together.
    mutating func grow(by count: Int, evaluate: ([Position]) throws -> [Evaluation]) rethrows {
        var leaves: [(path: [Int], position: Position)] = []
        var collisions: [[Int]] = []  // visits that met a position which is in the batch already
        let goal = visits + count
        while visits + leaves.count < goal, collisions.count < count {
            let (path, position) = descend()
            let last = path[path.count - 1]
            if let result = nodes[last].gameResult {
                record(result, along: path)
                continue
            }
            if nodes[last].pending > 0 { collisions.append(path) } else { leaves.append((path, position)) }
            for index in path { nodes[index].pending += 1 }
        }
        for path in collisions + leaves.map(\.path) {
            for index in path { nodes[index].pending = 0 }
        }
        for (leaf, evaluation) in zip(leaves, try evaluate(leaves.map(\.position))) {
            expand(leaf.path[leaf.path.count - 1], with: evaluation)
            record(evaluation.value, along: leaf.path)
        }
    }

    /// Follows the most promising moves to a node without edges, which it adds if need be.
    private mutating func descend() -> (path: [Int], position: Position) {
        var (path, position, index) = ([0], root, 0)
        while !nodes[index].edges.isEmpty {
            let choice = mostPromisingEdge(of: nodes[index])
            let edge = nodes[index].edges[choice]
            position.play(legal: edge.move.unpacked)
            if edge.child == nil {
                nodes[index].edges[choice].child = Int32(nodes.count)
                nodes.append(Node(gameResult: position.outcome.map { $0.winner == nil ? 0 : -1 }))
            }
            index = edge.child.map(Int.init) ?? nodes.count - 1
            path.append(index)
        }
        return (path, position)
    }

    private func mostPromisingEdge(of parent: Node) -> Int {
        // Moves are first tried in the order of their priors, so only the first untried one can win.
        let tried = parent.edges.prefix { $0.child != nil }
        let visitedPrior = tried.reduce(0) { $0 + (visited($1) == nil ? 0 : Double($1.prior)) }
        let unvisitedValue = parent.value - unvisitedPenalty * visitedPrior.squareRoot()
        let visits = Double(parent.visits)
        let weight = exploration.initial + exploration.growth * log(1 + visits / exploration.base)
        let curiosity = weight * max(visits - 1, 1).squareRoot()

        var best = (index: 0, score: -Double.infinity)
        for (index, edge) in parent.edges.prefix(tried.count + 1).enumerated() {
            let started = edge.child.map { nodes[Int($0)].visits + nodes[Int($0)].pending } ?? 0
            let score =
                (value(of: edge) ?? unvisitedValue) + Double(edge.prior) * curiosity / Double(1 + started)
            if score > best.score { best = (index, score) }
        }
        return best.index
    }

    /// The node that the move leads to, if a visit has come back from it.
    private func visited(_ edge: Edge) -> Int? {
        edge.child.flatMap { nodes[Int($0)].visits > 0 ? Int($0) : nil }
    }

    /// For the side that makes the move.
    private func value(of edge: Edge) -> Double? { visited(edge).map { 0 - nodes[$0].value } }

    private mutating func expand(_ index: Int, with evaluation: Evaluation) {
        let priors = softmax(evaluation.moves.map(\.logit), temperature: policyTemperature)
        nodes[index].edges = priors.indices.map {
            Edge(prior: Float(priors[$0]), move: PackedMove(evaluation.moves[$0].move))
        }
        edgeCount += priors.count
    }

    /// - Parameter value: For the side to move at the path's end.
    private mutating func record(_ value: Double, along path: [Int]) {
        var value = value
        for index in path.reversed() {
            nodes[index].valueSum += value
            nodes[index].visits += 1
            value = -value
        }
    }

    var result: SearchResult {
        let moves = rankedEdges(of: 0).map { edge in
            SearchedMove(
                move: edge.move.unpacked, visits: visited(edge).map { nodes[$0].visits } ?? 0,
                value: value(of: edge))
        }
        var line: [Move] = []
        var next: Int? = 0
        while let index = next, let best = rankedEdges(of: index).first {
            next = visited(best)
            if next != nil || line.isEmpty { line.append(best.move.unpacked) }
        }
        return SearchResult(
            moves: moves, line: line, value: moves.first?.value ?? nodes[0].value, nodes: visits)
    }

    /// A mate first, and the others by visits, value and prior.
    private func rankedEdges(of index: Int) -> [Edge] {
        func rank(_ edge: Edge) -> (Int, Int, Double, Float) {
            guard let child = visited(edge).map({ nodes[$0] }) else { return (0, 0, 0, edge.prior) }
            return (child.gameResult == -1 ? 1 : 0, child.visits, -child.value, edge.prior)
        }
        return nodes[index].edges.sorted { rank($0) > rank($1) }
    }
}

/// A move in three bytes, since moves are most of a tree's memory.
private struct PackedMove {
    private let from: UInt8, to: UInt8, promotion: Piece.Kind?

    init(_ move: Move) {
        (from, to, promotion) = (UInt8(move.from.index), UInt8(move.to.index), move.promotion)
    }

    var unpacked: Move {
        Move(from: Square(index: Int(from)), to: Square(index: Int(to)), promotion: promotion)
    }
}

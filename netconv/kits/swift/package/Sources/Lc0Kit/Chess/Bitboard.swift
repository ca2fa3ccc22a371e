/// A set of squares, with one bit for each at its `index`.
typealias Bitboard = UInt64

extension Bitboard {
    static func file(_ file: Int) -> Bitboard { 0x0101_0101_0101_0101 << Bitboard(file) }
    static func rank(_ rank: Int) -> Bitboard { 0xFF << Bitboard(8 * rank) }

    /// The squares from one to the other, with both, which must be on one rank.
    static func span(_ first: Square, _ second: Square) -> Bitboard {
        let (low, high) = (Swift.min(first.bit, second.bit), Swift.max(first.bit, second.bit))
        return (high - low) | high
    }

    var squares: UnfoldSequence<Square, Bitboard> {
        sequence(state: self) { rest in
            defer { rest &= rest &- 1 }
            return rest.lowest
        }
    }

    var lowest: Square? { self == 0 ? nil : Square(index: trailingZeroBitCount) }
    var highest: Square? { self == 0 ? nil : Square(index: 63 - leadingZeroBitCount) }

    func contains(_ square: Square) -> Bool { self & square.bit != 0 }

    // MARK: Where pieces on these squares can go

    private var east: Bitboard { (self & ~.file(7)) << 1 }
    private var west: Bitboard { (self & ~.file(0)) >> 1 }
    private var north: Bitboard { self << 8 }
    private var south: Bitboard { self >> 8 }

    func ahead(for side: Side) -> Bitboard { side == .white ? north : south }

    func pawnAttacks(of side: Side) -> Bitboard { (east | west).ahead(for: side) }

    var knightAttacks: Bitboard {
        let (oneAside, twoAside) = (east | west, east.east | west.west)
        return oneAside.north.north | oneAside.south.south | twoAside.north | twoAside.south
    }

    var kingAttacks: Bitboard {
        let row = east | self | west
        return east | west | row.north | row.south
    }

    func rookAttacks(among occupied: Bitboard) -> Bitboard {
        slide(occupied) { $0.north } | slide(occupied) { $0.south }
            | slide(occupied) { $0.east } | slide(occupied) { $0.west }
    }

    func bishopAttacks(among occupied: Bitboard) -> Bitboard {
        slide(occupied) { $0.north.east } | slide(occupied) { $0.north.west }
            | slide(occupied) { $0.south.east } | slide(occupied) { $0.south.west }
    }

    /// Steps on until the edge or an occupied square, which is included.
    private func slide(_ occupied: Bitboard, by step: (Bitboard) -> Bitboard) -> Bitboard {
        var (reached, front) = (Bitboard(0), step(self))
        while front != 0 {
            reached |= front
            front = step(front & ~occupied)
        }
        return reached
    }
}

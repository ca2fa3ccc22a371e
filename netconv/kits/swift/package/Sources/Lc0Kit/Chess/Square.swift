public struct Square: Hashable, Sendable, LosslessStringConvertible {
    /// `8 * rank + file`: a1 is 0, h1 is 7 and h8 is 63.
    public let index: Int

    /// From 0 for the a-file to 7.
    public var file: Int { index & 7 }
    /// From 0 for the first rank to 7.
    public var rank: Int { index >> 3 }

    public init?(file: Int, rank: Int) {
        guard (0..<8).contains(file), (0..<8).contains(rank) else { return nil }
        index = 8 * rank + file
    }

    /// From a name such as "e4".
    public init?(_ name: String) {
        let characters = name.utf8.map(Int.init)
        guard characters.count == 2 else { return nil }
        self.init(file: characters[0] - Int(UInt8(ascii: "a")), rank: characters[1] - Int(UInt8(ascii: "1")))
    }

    public var description: String {
        String(decoding: [UInt8(ascii: "a") + UInt8(file), UInt8(ascii: "1") + UInt8(rank)], as: UTF8.self)
    }

    init(index: Int) { self.index = index }

    var bit: Bitboard { 1 << Bitboard(index) }

    func onFile(_ file: Int) -> Square { Square(index: 8 * rank + file) }
    func advanced(ranks: Int) -> Square { Square(index: index + 8 * ranks) }
}

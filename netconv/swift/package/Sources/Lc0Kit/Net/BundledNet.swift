import Foundation

/// A model that netconv put into this package. `BundledNet.all` lists them.
public struct BundledNet: Hashable, Sendable {
    public let name: String
    /// Changes whenever the model does.
    public let fingerprint: String

    /// Without a name, the first.
    public static func named(_ name: String?) throws -> BundledNet {
        guard let net = all.first(where: { name == nil || $0.name == name }) else {
            throw Lc0Error.unknownNet(name ?? "", known: all.map(\.name))
        }
        return net
    }

    /// The place of its Core ML package.
    public var url: URL {
        get throws {
            guard
                let url = Bundle.module.url(
                    forResource: name, withExtension: "mlpackage", subdirectory: "Models")
            else { throw Lc0Error.unusableModel(cause: "\(name) is missing from the app's resources") }
            return url
        }
    }
}

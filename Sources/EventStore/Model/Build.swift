/// The library cannot see inside an app's functions. So what they have computed is trusted only by the build that ran them.
package enum Build {
    /// Differs once the program, or any library that it has loaded, has been built with other code.
    package static let running: String = {
        var hash: UInt64 = 0
        System.forEachBuild { hash = XXHash.hash($0, seed: hash) }
        return String(hash, radix: 16)
    }()
}

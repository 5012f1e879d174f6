#if canImport(Glibc)
    import Glibc

    /// By default glibc hands freed memory straight back to the kernel, so a scan would fault each buffer in anew.
    func keepFreedMemoryForReuse() {
        typealias SetOption = @convention(c) (Int32, Int32) -> Int32
        // Swift's Glibc module leaves out malloc.h.
        guard let symbol = dlsym(nil, "mallopt") else { return }
        let (mallopt, trimThreshold, mapThreshold) = (unsafeBitCast(symbol, to: SetOption.self), Int32(-1), Int32(-3))
        _ = mallopt(trimThreshold, 32 << 20)
        _ = mallopt(mapThreshold, 4 << 20)
    }
#else
    func keepFreedMemoryForReuse() {}
#endif

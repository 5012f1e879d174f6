extension ByteBuffer {
    /// Appends a number in base ten.
    package mutating func append(decimal value: Int) {
        if value < 0 { append(.minus) }
        var width = 1
        var rest = value.magnitude
        while rest >= 10 {
            rest /= 10
            width &+= 1
        }
        append(digits: value.magnitude, width: width)
    }

    /// Appends the last `width` decimal digits of a number, with leading zeros.
    @inline(__always)
    package mutating func append(digits value: UInt, width: Int) {
        append(atMost: width) { space in
            var rest = value
            var index = width
            while index > 0 {
                index &-= 1
                space[index] = .digitZero &+ UInt8(truncatingIfNeeded: rest % 10)
                rest /= 10
            }
            return width
        }
    }

    /// The contents as an array, which outlives the buffer.
    package func copyBytes() -> [UInt8] { Array(bytes) }

    /// The contents, read as UTF-8.
    package func copyString() -> String { String(decoding: bytes, as: UTF8.self) }
}

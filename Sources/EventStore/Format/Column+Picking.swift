extension Column {
    /// Whether the numbers are small enough, and this many enough, for the table that `pick` makes to pay.
    package func canPick(among count: Int) -> Bool {
        scale == 1 && (1...14).contains(width) && count >= max(1 << 14, 8 << width)
    }

    /// Writes the indices whose numbers are kept to `room`, which must have a place for each index, and returns how many.
    ///
    /// It decides on up to four numbers at once. `isKept` gives 1 or 0, and is asked only about numbers below `limit`.
    package func pick(
        at indices: Range<Int>, into room: UnsafeMutableBufferPointer<UInt32>, limit: Int, isKept: (Int) -> UInt8
    ) -> Int {
        precondition(canPick(among: indices.count))
        guard let output = room.baseAddress, room.count >= indices.count else { preconditionFailure("too little room") }
        let lanes = max(min(12 / width, 4), 1)
        let single = (0..<1 << width).map { Int(base) + $0 < limit ? isKept(Int(base) + $0) : 0 }
        // For each value of the bits of `lanes` numbers, a bit for each of those that is kept.
        var masks = single
        for lane in 1..<lanes { masks = single.flatMap { kept in masks.map { $0 | kept << lane } } }

        var index = indices.lowerBound
        var count = 0
        masks.withUnsafeBufferPointer { masks in
            Self.places.withUnsafeBufferPointer { places in
                // It writes four places, however many it keeps.
                @inline(__always) func keep(_ mask: UInt8, ofNext numbers: Int) {
                    let found = places[Int(mask & 15)]
                    UnsafeMutableRawPointer(output + count).storeBytes(
                        of: found.lanes &+ UInt32(truncatingIfNeeded: index), as: SIMD4<UInt32>.self)
                    count &+= found.count
                    index &+= numbers
                }
                let step = UInt64(lanes * width)
                while index &+ 4 &* lanes &+ 4 <= indices.upperBound {
                    var word = word(at: index)
                    @inline(__always) func nextMask() -> UInt8 {
                        defer { word &>>= step }
                        return masks[Int(truncatingIfNeeded: word) & (masks.count &- 1)]
                    }
                    if lanes == 1 {
                        var mask: UInt8 = 0
                        for lane: UInt8 in 0..<4 { mask |= nextMask() &<< lane }
                        keep(mask, ofNext: 4)
                    } else {
                        for _ in 0..<4 { keep(nextMask(), ofNext: lanes) }
                    }
                }
            }
        }
        for rest in index..<indices.upperBound where isKept(self[rest]) == 1 {
            output[count] = UInt32(rest)
            count += 1
        }
        return count
    }

    /// For each mask of four bits, the places of those that are set.
    private static let places = (0..<16).map { mask in
        let kept = (0..<4).filter { mask >> $0 & 1 == 1 }.map(UInt32.init)
        return (lanes: SIMD4<UInt32>((kept + [0, 0, 0, 0]).prefix(4)), count: kept.count)
    }
}

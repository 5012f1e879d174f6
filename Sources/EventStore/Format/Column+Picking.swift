extension Column {
    /// Whether the numbers are small enough, and this many enough, for the table that `pick` makes to pay.
    package func canPick(among count: Int) -> Bool { scale == 1 && (1...6).contains(width) && count >= 1 << 14 }

    /// Writes the indices whose numbers are kept to `room`, which must have a place for each index, and returns how many.
    ///
    /// It looks up several numbers at once. `isKept` gives 1 or 0, and is asked only about numbers below `limit`.
    package func pick(
        at indices: Range<Int>, into room: UnsafeMutableBufferPointer<UInt32>, limit: Int, isKept: (Int) -> UInt8
    ) -> Int {
        precondition(canPick(among: indices.count))
        let lanes = min(12 / width, 4)
        let step = lanes * width
        let single = (0..<1 << width).map { Int(base) + $0 < limit ? isKept(Int(base) + $0) : 0 }
        // For each value of `step` bits, a bit for each number in them that is kept.
        var masks = single
        for lane in 1..<lanes { masks = single.flatMap { kept in masks.map { $0 | kept << lane } } }
        let places = (0..<16).map { mask in
            let kept = (0..<4).filter { mask >> $0 & 1 == 1 }.map(UInt32.init)
            return (lanes: SIMD4<UInt32>((kept + [0, 0, 0, 0]).prefix(4)), count: kept.count)
        }
        guard let output = room.baseAddress, room.count >= indices.count else { preconditionFailure("too little room") }
        var (index, count) = (indices.lowerBound, 0)
        masks.withUnsafeBufferPointer { masks in
            places.withUnsafeBufferPointer { places in
                // Each look-up writes four places, however many it keeps.
                while index &+ 4 &* lanes &+ 4 <= indices.upperBound {
                    var word = word(at: index)
                    for _ in 0..<4 {
                        let found = places[Int(masks[Int(truncatingIfNeeded: word) & (masks.count &- 1)] & 15)]
                        UnsafeMutableRawPointer(output + count).storeBytes(
                            of: found.lanes &+ UInt32(truncatingIfNeeded: index), as: SIMD4<UInt32>.self)
                        count &+= found.count
                        index &+= lanes
                        word &>>= UInt64(truncatingIfNeeded: step)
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
}

import EventStoreBase
import Testing

struct LastMemberTests {
    /// The search takes 16 bytes at a time, so the repeat is tried at every distance from the first and from the end.
    @Test(arguments: ["e", "page", "a_key_of_over_sixteen_bytes_in_size"])
    func aRepeatIsFoundWhereverItStands(key: String) {
        for repeated in [key, key.dropLast() + #"\u0065"#] {
            for before in 0..<50 {
                for after in [-1, 0, 1, 7, 15, 16, 17, 40] {
                    let end = after < 0 ? "" : #","y":"\#(String(repeating: "y", count: after))""#
                    let text = #"{"\#(key)":1,"x":"\#(String(repeating: "x", count: before))","\#(repeated)":2\#(end)}"#
                    let found = text.withBytes { object in
                        key.withBytes { JSONSlice(validated: object).lastMember($0)?.int }
                    }
                    #expect(found == 2, "\(text)")
                }
            }
        }
    }
}

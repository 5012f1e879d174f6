import EventStore
import Foundation
import Testing

@Suite struct JSONValueTests {
    @Test func keepsEveryDigitThroughParsingAndCoding() throws {
        let json = try JSON(parsing: #" { "n": 1.100000000000000000001, "a": 1E400 } "#)
        #expect(json.description == #"{"n":1.100000000000000000001,"a":1E400}"#)
        #expect(try JSON(encoding: [json]).decode([JSON].self).map(\.description) == [json.description])
    }

    @Test func equalValuesHashAlike() throws {
        let spellings = try [#"{"a":1,"b":"x"}"#, #"{"b":"\u0078","a":1.0}"#].map(JSON.init(parsing:))
        #expect(Set(spellings).count == 1)
    }

    @Test func readsAndChangesMembers() {
        var order: JSON = ["item": "tea", "sizes": [1, 2.5], "old": .null]
        order["paid"] = true
        order["old"] = nil
        #expect(order.description == #"{"item":"tea","paid":true,"sizes":[1,2.5]}"#)
        #expect(order["sizes"]?[1]?.double == 2.5)
        #expect(order["sizes"]?[1]?.int == nil)
        #expect(order["sizes"]?[2] == nil)
    }

    @Test func passesThroughOtherCoders() throws {
        let json: JSON = ["a": [1, 0.5, "x", false, .null], "b": [:]]
        #expect(try JSONDecoder().decode(JSON.self, from: JSONEncoder().encode(json)) == json)
    }

    @Test func encodingCountsTheDepthOfEmbeddedValues() throws {
        let deepest = try JSON(parsing: String(repeating: "[", count: 512) + String(repeating: "]", count: 512))
        #expect(try JSON(encoding: deepest) == deepest)
        #expect(throws: EncodingError.self) { try JSON(encoding: [deepest]) }
    }

    @Test func refusesMalformedText() { #expect(throws: DecodingError.self) { try JSON(parsing: "{'a':1}") } }
}

//! Safety checks, error unions, optionals, tagged unions, vectors, slices and the standard library.

const std = @import("std");
const is_gpu = @import("builtin").cpu.arch == .amdgcn;

const lanes = 64;
const Words = *const [16]u32;
const cases = [_]*const fn (Words) u32{ errors, unions, vectors, slices, wide, floats, bits, text, allocates, recurses };

pub const panic = std.debug.FullPanic(struct {
    fn stop(_: []const u8, _: ?usize) noreturn {
        @trap();
    }
}.stop);

const Problem = error{ Odd, Small, Overflow };

fn halve(x: u32) Problem!u32 {
    if (x % 4 == 1) return error.Odd;
    if (x < 1 << 29) return error.Small;
    return x / 2;
}

fn sumOfHalves(words: []const u32, undone: *u32) Problem!u32 {
    var sum: u32 = 0;
    errdefer undone.* += 1;
    for (words) |word| sum = try std.math.add(u32, sum, try halve(word));
    return sum;
}

fn errors(words: Words) u32 {
    var undone: u32 = 0;
    var result: u32 = 0;
    for (0..4) |i| {
        result ^= sumOfHalves(words[3 * i ..][0..i], &undone) catch |problem| switch (problem) {
            error.Odd => 1,
            else => @as(u32, @intCast(@errorName(problem).len)) << 8,
        };
    }
    return result +% undone;
}

const Shape = union(enum) { point, square: u16, box: struct { w: u8, h: u8, d: u40 }, named: ?[]const u8 };

fn unions(words: Words) u32 {
    var total: u64 = 0;
    for (words[0..6]) |word| {
        const shape: Shape = switch (word % 5) {
            0 => .point,
            1 => .{ .square = @truncate(word >> 8) },
            2 => .{ .box = .{ .w = @truncate(word), .h = @truncate(word >> 9), .d = word } },
            else => |kind| .{ .named = if (kind == 3) "circle" else null },
        };
        total += @tagName(shape).len + switch (shape) {
            .point => 0,
            .square => |side| @as(u64, side) * side,
            .box => |box| @as(u64, box.w) * box.h + box.d,
            .named => |name| if (name) |known| known[word % known.len] else 7,
        };
    }
    return @truncate(total ^ total >> 32);
}

fn vectors(words: Words) u32 {
    const V = @Vector(8, u32);
    const a: V = words[0..8].*;
    const b: V = words[8..16].*;
    const mixed = @shuffle(u32, a, b, [8]i32{ 7, -1, 5, -3, 3, -5, 1, -7 });
    const chosen = @select(u32, a < b, mixed *% a, a -| b) ^ (b >> @as(@Vector(8, u5), @truncate(a)));
    const bytes: @Vector(8, u8) = @truncate(chosen);
    const checked = (a >> @splat(2)) + (b >> @splat(2));
    const signs: u8 = @bitCast(a > mixed);
    const counts: V = @popCount(chosen);
    return @reduce(.Add, counts) +% @reduce(.Xor, checked) +% @reduce(.Max, bytes +| bytes) +% signs;
}

fn slices(words: Words) u32 {
    var copy = words.*;
    const part = copy[words[0] % 4 .. 8 + words[1] % 8];
    std.sort.insertion(u32, part, {}, std.sort.asc(u32));
    std.mem.reverse(u32, part[1..]);
    @memset(copy[0 .. words[2] % 3], 0x5a5a1234);
    @memmove(copy[1..][0 .. words[3] % 7], copy[0 .. words[3] % 7]);
    return std.hash.Fnv1a_32.hash(std.mem.sliceAsBytes(copy[0..10]));
}

fn wide(words: Words) u32 {
    const a = @as(u128, words[0]) << 90 | @as(u128, words[1]) << 40 | words[2];
    const b = @as(u65, words[3]) << 20 | 1;
    const product = @mulWithOverflow(a, @as(u128, words[4] >> 25));
    const signed = @divFloor(@as(i33, words[5]) - words[6], @as(i33, words[7] % 100) + 1);
    const all = a / b + (a % b) + (product[0] >> 70) + product[1] + @abs(signed);
    return @truncate(all ^ all >> 32 ^ all >> 64);
}

fn floats(words: Words) u32 {
    const x = @as(f32, @floatFromInt(words[0] % 4096)) / 7;
    const y = @sqrt(@as(f64, @floatFromInt(words[1]))) + 1;
    const half: f16 = @floatCast(x);
    const whole: u32 = @intFromFloat(@floor(y) + @round(x) + @max(half * 0.5, 3));
    return whole ^ @as(u32, @bitCast(@mulAdd(f32, x, x, @floatCast(1 / y))));
}

const Header = packed struct(u32) { flag: bool, kind: u3, delta: i11, rest: u17 };

fn bits(words: Words) u32 {
    var header: Header = @bitCast(words[0]);
    header.delta +|= @bitCast(@as(u11, @truncate(words[1])));
    header.rest = @bitReverse(header.rest) +% @clz(header.kind);
    header.flag = !header.flag;
    return @byteSwap(std.math.rotl(u32, @bitCast(header), words[2])) +% @ctz(words[3]);
}

fn text(words: Words) u32 {
    var buffer: [32]u8 = undefined;
    var writer = std.Io.Writer.fixed(&buffer);
    writer.print("{d}:{x}", .{ words[0] % 100000, words[1] }) catch return 0;
    const printed = writer.buffered();
    const colon = std.mem.findScalar(u8, printed, ':').?;
    return (std.fmt.parseInt(u32, printed[0..colon], 10) catch 1) +% std.hash.Fnv1a_32.hash(printed);
}

fn allocates(words: Words) u32 {
    var memory: [96]u8 align(8) = undefined;
    var arena = std.heap.FixedBufferAllocator.init(&memory);
    var total: u32 = 0;
    for (words[0..4]) |word| {
        const block = arena.allocator().alloc(u32, 1 + word % 12) catch return ~total;
        @memset(block, word);
        total +%= block[block.len - 1];
    }
    return total;
}

fn paths(x: u32, y: u32) u32 {
    return if (x == 0 or y == 0) 1 else paths(x - 1, y) + paths(x, y - 1);
}

fn recurses(words: Words) u32 {
    return paths(words[0] % 4, words[1] % 4);
}

fn lane(out: [*]u32, in: [*]const u32, id: usize) void {
    for (cases, 0..) |case, index| out[index * lanes + id] = case(in[16 * id ..][0..16]);
}

fn results(out: [*]addrspace(.global) u32, in: [*]addrspace(.global) const u32) callconv(.kernel) void {
    lane(@addrSpaceCast(out), @addrSpaceCast(in), @workItemId(0));
}

fn panics(out: [*]addrspace(.global) u32, in: [*]addrspace(.global) const u32) callconv(.kernel) void {
    @setRuntimeSafety(true);
    out[@workItemId(0)] = in[0..16][@workItemId(0)];
}

fn runOnHost(out: [*]u32, in: [*]const u32) callconv(.c) void {
    for (0..lanes) |id| lane(out, in, id);
}

comptime {
    if (is_gpu) {
        @export(&results, .{ .name = "results" });
        @export(&panics, .{ .name = "panics" });
    } else {
        @export(&runOnHost, .{ .name = "run_on_host" });
    }
}

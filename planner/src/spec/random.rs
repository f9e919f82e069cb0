//! The random numbers behind generated inputs. They are fixed for good: a change would change every teacher's cases.

/// Holds the generator's state, which starts as the seed.
pub struct SplitMix64(pub u64);

impl SplitMix64 {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// From `low` to `high`, both included.
    pub fn between(&mut self, (low, high): (i64, i64)) -> i64 {
        let choices = u128::from(high.abs_diff(low)) + 1;
        low.wrapping_add_unsigned(((u128::from(self.next()) * choices) >> 64) as u64)
    }

    /// From 0 up to 1, made of the 53 bits that a float holds.
    pub fn fraction(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn pick<'a, T>(&mut self, options: &'a [T]) -> &'a T {
        &options[self.between((0, options.len() as i64 - 1)) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generator_gives_splitmix64s_published_values() {
        let mut generator = SplitMix64(1234567);
        assert_eq!([generator.next(), generator.next()], [6457827717110365317, 3203168211198807973]);
    }
}

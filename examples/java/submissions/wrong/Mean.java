import java.util.Scanner;

public class Mean {
    public static void main(String[] args) {
        Scanner in = new Scanner(System.in);
        int sum = 0;
        int count = 0;
        for (; in.hasNextInt(); count++) {
            sum += in.nextInt();
        }
        System.out.println(sum / count);
    }
}
